// RUN: planish-opt %s -p inline --split-input-file --verify-diagnostics --allow-unregistered-dialect | filecheck %s

// NOT-INTERPRETED: it holds calls; tests/tools/test_mlir_flags.py compares their results
// CHECK-NOT: func.func private
// CHECK-LABEL: @nested(
// CHECK-NEXT: nn.tanh %x
// CHECK-NEXT: nn.tanh
// CHECK-NEXT: func.return
func.func private @once(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = nn.tanh %x : tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}
func.func private @twice(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %0 = func.call @once(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %1 = func.call @once(%0) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  func.return %1 : tensor<?x2xf32>
}
func.func @nested(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = func.call @twice(%x) : (tensor<?x2xf32>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// -----

// NOT-INTERPRETED: the op is foreign
// CHECK-LABEL: @effects_stay(
// CHECK-NEXT: "log.count"(%x)
// CHECK-NEXT: func.return %x
func.func private @counted(%x: tensor<2xf32>) -> tensor<2xf32> {
  %count = "log.count"(%x) : (tensor<2xf32>) -> i32
  func.return %x : tensor<2xf32>
}
func.func @effects_stay(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = func.call @counted(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

func.func private @endless(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-remark @+1 {{recursive}}
  %y = func.call @endless(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
// CHECK-LABEL: @recursion(
// CHECK-NEXT: func.call @endless
func.func @recursion(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-remark @+1 {{recursive}}
  %y = func.call @endless(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

func.func private @apart(%x: tensor<2xf32>) -> tensor<2xf32> attributes {no_inline} {
  func.return %x : tensor<2xf32>
}
// CHECK-LABEL: @marked(
// CHECK-NEXT: func.call @apart
func.func @marked(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-remark @+1 {{it is marked no_inline}}
  %y = func.call @apart(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

func.func private @jumps(%x: tensor<2xf32>) -> tensor<2xf32> {
  cf.br ^next
^next:
  func.return %x : tensor<2xf32>
}
// CHECK-LABEL: @blocks(
// CHECK-NEXT: func.call @jumps
func.func @blocks(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-remark @+1 {{several blocks}}
  %y = func.call @jumps(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
