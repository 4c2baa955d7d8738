#include "base/cpu.h"

bool cpu_has(cpu_kind kind)
{
#if defined(__x86_64__)
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    if (kind == CPU_AVX2)
        return avx2;
    if (kind == CPU_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512cd");
#elif defined(__aarch64__)
    if (kind == CPU_NEON)
        return true;
#endif
    return kind == CPU_PORTABLE;
}

cpu_kind cpu_best(void)
{
    cpu_kind best = CPU_KINDS - 1;
    while (!cpu_has(best))
        best--;
    return best;
}
