; Two managed globals, and a kernel that adds 20 through its argument and 30 to the second.

target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@xxx = addrspace(1) global i32 10, align 4
@yyy = addrspace(1) global i32 100, align 4

define void @test_kernel(i32* %target) {
  %old = load i32, i32* %target, align 4
  %new = add i32 %old, 20
  store i32 %new, i32* %target, align 4

  %old.yyy = load i32, i32 addrspace(1)* @yyy, align 4
  %new.yyy = add i32 %old.yyy, 30
  store i32 %new.yyy, i32 addrspace(1)* @yyy, align 4
  ret void
}

!nvvm.annotations = !{!0, !1, !2}
!0 = !{void (i32*)* @test_kernel, !"kernel", i32 1}
!1 = !{i32 addrspace(1)* @xxx, !"managed", i32 1}
!2 = !{i32 addrspace(1)* @yyy, !"managed", i32 1}

!nvvmir.version = !{!3}
!3 = !{i32 2, i32 0}
