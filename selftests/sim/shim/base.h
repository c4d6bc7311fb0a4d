/* SPDX-License-Identifier: GPL-2.0 */
/* Types, arithmetic and bits. */
#ifndef SHIM_BASE_H
#define SHIM_BASE_H

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

/* For an argument whose name need not even be declared. */
#define IGNORE(argument)	((void)#argument)

#define KBUILD_MODNAME		"mpnic"
#define __packed		__attribute__((packed))
#define __aligned(n)		__attribute__((aligned(n)))
#define __percpu
#define __rcu
#define ____cacheline_aligned	__aligned(64)
#define noinline_for_stack
#define likely(x)		(x)
#define unlikely(x)		(x)
#define BUILD_BUG_ON(x)		static_assert(!(x), #x)
#define WARN_ON_ONCE(x)		({ assert(!(x)); false; })
#define ARRAY_SIZE(a)		(sizeof(a) / sizeof(*(a)))
#define container_of(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
#define struct_size(p, member, n) offsetof(typeof(*(p)), member[n])
#define IS_ERR_OR_NULL(p)	(!(p))

#define U8_MAX			UINT8_MAX
#define U16_MAX			UINT16_MAX
#define U32_MAX			UINT32_MAX
#define S64_MAX			INT64_MAX
#define swap(a, b)		({ typeof(a) kept_ = (a); (a) = (b); (b) = kept_; })

#define SZ_256			0x100
#define SZ_1K			0x400
#define SZ_2K			0x800
#define SZ_4K			0x1000
#define SZ_8K			0x2000
#define SZ_16K			0x4000
#define SZ_32K			0x8000
#define SZ_64K			0x10000
#define SZ_128K			0x20000
#define SZ_256K			0x40000
#define SZ_512K			0x80000
#define SZ_1M			0x100000
#define SZ_2M			0x200000
#define SZ_4M			0x400000
#define SZ_8M			0x800000
#define SZ_16M			0x1000000
#define SZ_32M			0x2000000
#define SZ_256M			0x10000000

#define min(a, b)		({ __auto_type a_ = (a); __auto_type b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b)		({ __auto_type c_ = (a); __auto_type d_ = (b); c_ > d_ ? c_ : d_; })
#define min_t(type, a, b)	((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define max_t(type, a, b)	((type)(a) > (type)(b) ? (type)(a) : (type)(b))
#define min3(a, b, c)		min(min(a, b), c)
#define max3(a, b, c)		max(max(a, b), c)
#define min_not_zero(a, b)	(!(a) ? (b) : !(b) ? (a) : min(a, b))
#define clamp(v, lo, hi)	min(max(v, lo), hi)
#define clamp_t(type, v, lo, hi) clamp((type)(v), (type)(lo), (type)(hi))
#define abs(x)			max(x, -(x))
#define DIV_ROUND_UP(n, d)	(((n) + (d) - 1) / (d))
#define div_u64(n, d)		((u64)(n) / (u32)(d))
#define div64_u64(n, d)		((u64)(n) / (u64)(d))
#define int_sqrt(x)		((unsigned long)__builtin_sqrt(x))
#define reciprocal_scale(v, n)	((u32)((u64)(u32)(v) * (n) >> 32))

#define BIT(n)			(1UL << (n))
#define BITS_PER_TYPE(type)	(8 * sizeof(type))
#define is_power_of_2(n)	(__builtin_popcountl(n) == 1)
#define BIT_ULL(n)		(1ULL << (n))
#define GENMASK(hi, lo)		(~0UL << (lo) & ~0UL >> (63 - (hi)))
#define GENMASK_ULL		GENMASK
#define DECLARE_BITMAP(name, n)	unsigned long name[DIV_ROUND_UP(n, 64)]
#define bitmap_zero(map, n)	memset(map, 0, (n) / 8)
#define __ffs(x)		((unsigned long)__builtin_ctzl(x))
#define ilog2(x)		(63 - __builtin_clzl(x))
#define __ffs64			__ffs
#define fls(x)			(ilog2(2UL * (u32)(x) + 1))
#define roundup_pow_of_two(n)	BIT(fls((n) - 1))
#define lower_32_bits(x)	((u32)(x))
#define upper_32_bits(x)	((u32)((x) >> 32))
#define hweight8(x)		__builtin_popcount((u8)(x))
#define hweight32(x)		__builtin_popcount(x)
#define hweight64(x)		__builtin_popcountl(x)

#define test_bit(n, map)	((map)[(n) / 64] >> (n) % 64 & 1)

#define htons(x)		((__be16)htobe16(x))
#define htonl(x)		((__be32)htobe32(x))
#define ntohs(x)		((u16)be16toh(x))
#define ntohl(x)		((u32)be32toh(x))
#define cpu_to_le64(x)		((__le64)htole64(x))
#define le64_to_cpu(x)		((u64)le64toh(x))

static inline bool __test_and_set_bit(unsigned long bit, unsigned long *map)
{
	bool was = map[bit / 64] & BIT(bit % 64);

	map[bit / 64] |= BIT(bit % 64);
	return was;
}

#define __set_bit(bit, map)	((void)__test_and_set_bit(bit, map))

static inline void __clear_bit(unsigned long bit, unsigned long *map)
{
	map[bit / 64] &= ~BIT(bit % 64);
}

static inline const void *memchr_inv(const void *data, int byte, size_t len)
{
	for (const u8 *at = data; len--; at++)
		if (*at != byte)
			return at;
	return NULL;
}

#endif
