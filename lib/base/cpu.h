/* Which vector instructions this processor has. */
#ifndef CAIRS_BASE_CPU_H
#define CAIRS_BASE_CPU_H

#include <stdbool.h>

/* In the order of the `kernel` option's choices, after "auto". */
typedef enum cpu_kind { CPU_PORTABLE, CPU_AVX2, CPU_AVX512, CPU_NEON, CPU_KINDS } cpu_kind;

/* Vector code sits under these attributes, so that every file compiles with the same flags. */
#if defined(__x86_64__)
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define TARGET_AVX512                                                                              \
    __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512cd,avx512bw,avx512dq,avx512vl")))
#endif

/* For a body that is written once and compiled under several targets. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

bool cpu_has(cpu_kind kind);
cpu_kind cpu_best(void);

#endif
