"""The part of the library that is written for each processor, and what the loader reads before it trusts the rest."""

from ecs_audio_backends.library import PYTHON_FUNCTIONS, PYTHON_OBJECTS

from .targets import Target


def _bits(*numbers: int) -> int:
    return sum(1 << number for number in numbers)


# All of x86-64-v3. XGETBV says whether the system saves the wide registers, and may run only if leaf 1 has OSXSAVE.
_LEAF_1 = _bits(
    0, 9, 12, 13, 19, 20, 22, 23, 27, 28, 29
)  # SSE3 to SSE4.2, FMA, CX16, MOVBE, POPCNT, OSXSAVE, AVX, F16C
_LEAF_7 = _bits(3, 5, 8)  # BMI1, AVX2, BMI2
_CPUID = 'call {i32, i32, i32, i32} asm "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}"'
_XGETBV = 'call {i32, i32} asm sideeffect "xgetbv", "={ax},={dx},{cx}"'
_FLOATS_USED = "@_fltused = constant i32 0"  # Windows code refers to this, which a C runtime would define.
_HAS_AVX2 = f"""
  %leaf1 = {_CPUID}(i32 1, i32 0)
  %ecx = extractvalue {{i32, i32, i32, i32}} %leaf1, 2
  %features = and i32 %ecx, {_LEAF_1}
  %avx = icmp eq i32 %features, {_LEAF_1}
  br i1 %avx, label %more, label %no
more:
  %xcr0 = {_XGETBV}(i32 0)
  %eax = extractvalue {{i32, i32}} %xcr0, 0
  %registers = and i32 %eax, 6
  %saved = icmp eq i32 %registers, 6
  %leaf7 = {_CPUID}(i32 7, i32 0)
  %ebx = extractvalue {{i32, i32, i32, i32}} %leaf7, 1
  %extended = and i32 %ebx, {_LEAF_7}
  %avx2 = icmp eq i32 %extended, {_LEAF_7}
  %both = and i1 %saved, %avx2
  %result = zext i1 %both to i32
  ret i32 %result
no:
"""
# The register that holds the floating-point mode, and its bits that flush denormal results and inputs to zero.
_X86_FLOAT_MODE = """
define hidden i64 @ecs_audio_flush_denormals() {
  %cell = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %cell)
  %word = load i32, ptr %cell
  %mode = zext i32 %word to i64
  %flushing = or i64 %mode, u0x8040
  call void @ecs_audio_set_float_mode(i64 %flushing)
  ret i64 %mode
}
define hidden void @ecs_audio_set_float_mode(i64 %mode) {
  %cell = alloca i32
  %word = trunc i64 %mode to i32
  store i32 %word, ptr %cell
  call void @llvm.x86.sse.ldmxcsr(ptr %cell)
  ret void
}
declare void @llvm.x86.sse.stmxcsr(ptr)
declare void @llvm.x86.sse.ldmxcsr(ptr)
"""
_ARM_FLOAT_MODE = """
define hidden i64 @ecs_audio_flush_denormals() {
  %mode = call i64 asm sideeffect "mrs $0, fpcr", "=r"()
  %flushing = or i64 %mode, u0x1000000
  call void @ecs_audio_set_float_mode(i64 %flushing)
  ret i64 %mode
}
define hidden void @ecs_audio_set_float_mode(i64 %mode) {
  call void asm sideeffect "msr fpcr, $0", "r,~{memory}"(i64 %mode)
  ret void
}
"""


def manifest_ir(words: list[str], target: Target) -> str:
    text = " ".join(words)
    export = "dllexport" * target.windows
    return f"""
@ecs_audio_manifest = {export} constant [{len(text) + 1} x i8] c"{text}\\00"
@ecs_audio_python_api = {export} global [{len(PYTHON_FUNCTIONS) + len(PYTHON_OBJECTS)} x ptr] zeroinitializer
{_FLOATS_USED * target.windows}
{_X86_FLOAT_MODE if target.x86 else _ARM_FLOAT_MODE}
define {export} i32 @ecs_audio_has_avx2() {{
{_HAS_AVX2 * target.x86}
  ret i32 0
}}
"""
