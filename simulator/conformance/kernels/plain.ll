; Kernels as a compiler for another language would hand them to libNVVM.

target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@staged = internal addrspace(3) global [128 x i32] undef, align 4

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()
declare {i32, i1} @llvm.uadd.with.overflow.i32(i32, i32)

define void @ir_collatz(i32* %starts, i32* %lengths) {
entry:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %from = getelementptr i32, i32* %starts, i32 %t
  %start = load i32, i32* %from, align 4
  %first = zext i32 %start to i64
  br label %step
step:
  %n = phi i64 [ %first, %entry ], [ %next, %step ]
  %count = phi i32 [ 0, %entry ], [ %counted, %step ]
  %odd = trunc i64 %n to i1
  %half = lshr i64 %n, 1
  %triple = mul i64 %n, 3
  %grown = add i64 %triple, 1
  %next = select i1 %odd, i64 %grown, i64 %half
  %counted = add i32 %count, 1
  %again = icmp ugt i64 %next, 1
  br i1 %again, label %step, label %done
done:
  %to = getelementptr i32, i32* %lengths, i32 %t
  store i32 %counted, i32* %to, align 4
  ret void
}

; Adds each element to its mirror image, and counts the sums that overflow.
define void @ir_mirror(i32* %x, i32* %overflows) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %cell = getelementptr i32, i32* %x, i32 %t
  %mine = load i32, i32* %cell, align 4
  %slot = getelementptr [128 x i32], [128 x i32] addrspace(3)* @staged, i32 0, i32 %t
  store i32 %mine, i32 addrspace(3)* %slot, align 4
  call void @llvm.nvvm.barrier0()
  %mirror = sub i32 127, %t
  %far = getelementptr [128 x i32], [128 x i32] addrspace(3)* @staged, i32 0, i32 %mirror
  %other = load i32, i32 addrspace(3)* %far, align 4
  %both = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %mine, i32 %other)
  %sum = extractvalue {i32, i1} %both, 0
  %flag = extractvalue {i32, i1} %both, 1
  %carry = zext i1 %flag to i32
  store i32 %sum, i32* %cell, align 4
  %before = atomicrmw add i32* %overflows, i32 %carry seq_cst
  ret void
}

; The divisor is neither 0 nor -1, and has every length in turn.
define void @ir_int128(i128* %x, i128* %y) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at.a = getelementptr i128, i128* %x, i32 %t
  %at.b = getelementptr i128, i128* %y, i32 %t
  %a = load i128, i128* %at.a, align 16
  %b = load i128, i128* %at.b, align 16
  %by = zext i32 %t to i128
  %short = lshr i128 %b, %by
  %even = shl i128 %short, 2
  %divisor = or i128 %even, 2
  %quotient = sdiv i128 %a, %divisor
  %product = mul i128 %a, %b
  %rest = urem i128 %product, %divisor
  %sum = add i128 %product, %rest
  store i128 %quotient, i128* %at.a, align 16
  store i128 %sum, i128* %at.b, align 16
  ret void
}

!nvvm.annotations = !{!0, !1, !2}
!0 = !{void (i32*, i32*)* @ir_collatz, !"kernel", i32 1}
!1 = !{void (i32*, i32*)* @ir_mirror, !"kernel", i32 1}
!2 = !{void (i128*, i128*)* @ir_int128, !"kernel", i32 1}

!nvvmir.version = !{!3}
!3 = !{i32 2, i32 0}
