// RUN: planish-opt %s --split-input-file | filecheck %s
// RUN: planish-opt %s --split-input-file --print-op-generic --print-debuginfo | planish-opt --split-input-file | filecheck %s

// CHECK-LABEL: @constants
// CHECK-NEXT: nn.constant dense<"0x000080FF"> : tensor<2xf32>
// CHECK-NEXT: nn.constant dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf16>
// CHECK-NEXT: nn.constant dense<["é", "\0A"]> : tensor<2x!nn.string>
// CHECK-NEXT: nn.constant #nn.weights<"w"> : tensor<512x512xi4>
// CHECK-NEXT: nn.constant dense<[true, false]> : tensor<2xi1>
func.func @constants() {
  %a = nn.constant dense<0xFF800000> : tensor<2xf32>
  %b = nn.constant dense<[0.0, -0.0]> : tensor<2xf16>
  %c = nn.constant dense<["\C3\A9", "\n"]> : tensor<2x!nn.string>
  %d = nn.constant #nn.weights<"w"> : tensor<512x512xi4>
  %e = nn.constant dense<[true, false]> : tensor<2xi1>
  func.return
}

// -----

// CHECK-LABEL: @operands
// CHECK: nn.clip %{{.*}}, none, %{{.*}} : tensor<?x4xf32, ["batch"]>
// CHECK: nn.concat %{{.*}}, %{{.*}} {axis = 0 : i64} : tensor<?x4xf32, ["batch + 1"]>
// CHECK: nn.transpose %{{.*}} {perm = array<i64: 1, 0>}
func.func @operands(%x: tensor<?x4xf32, ["batch"]> {nn.name = "x"}, %row: tensor<1x4xf32>, %high: tensor<f32>) {
  %a = nn.clip %x, none, %high : tensor<?x4xf32, ["batch"]> loc("clip"("größe"))
  %b = nn.concat %a, %row {axis = 0} : tensor<?x4xf32, ["batch + 1"]>
  %c = nn.transpose %b {perm = array<i64: 1, 0>} : tensor<4x?xf32>
  %d:2 = nn.opaque %c {op_type = "Op", domain = "vendor", attrs = {k = [1.5 : f32]}} : tensor<*xf32>, !nn.sequence<tensor<*xi8>>
  func.return
}

// -----

// CHECK-LABEL: @regions
// CHECK-NEXT: nn.if %{{.*}} ({
// CHECK-NEXT: nn.tanh
// CHECK-NEXT: nn.yield
// CHECK-NEXT: }, {
func.func @regions(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %y = nn.if %c ({
    %t = nn.tanh %x : tensor<2xf32>
    nn.yield %t
  }, {
    nn.yield %x
  }) : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @other_dialects
// CHECK-NEXT: arith.constant dense<"0x000080FF00000080"> : vector<2xf32>
// CHECK-NEXT: arith.constant dense_resource<blob> : tensor<2xi8>
// CHECK: blob: "0x010000000102"
#floats = dense<[0xFF800000, -0.0]> : vector<2xf32>
func.func @other_dialects(%i: i32) -> i32 {
  %a = arith.constant #floats
  %b = arith.constant dense_resource<blob> : tensor<2xi8>
  %j = arith.addi %i, %i : i32 loc(#place)
  cf.br ^last(%j : i32)
^last(%k: i32):
  func.return %k : i32
}
#place = loc("other.mlir":1:2)
{-# dialect_resources: { builtin: { blob: "0x010000000102" } } #-}

// -----

// CHECK-LABEL: @key_that_is_no_identifier
// CHECK-NEXT: arith.constant dense_resource<"0 a"> : tensor<2xi8>
// CHECK: "0 a": "0x010000000102"
func.func @key_that_is_no_identifier() -> tensor<2xi8> {
  %b = arith.constant dense_resource<"0 a"> : tensor<2xi8>
  func.return %b : tensor<2xi8>
}
{-# dialect_resources: { builtin: { "0 a": "0x010000000102" } } #-}
