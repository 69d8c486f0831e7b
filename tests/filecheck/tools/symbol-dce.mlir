// RUN: planish-opt %s --symbol-dce | filecheck %s

// CHECK: func.func private @used
func.func private @used(%x: tensor<2xf32>) -> tensor<2xf32> {
  func.return %x : tensor<2xf32>
}
func.func private @unused_declaration(tensor<2xf32>) -> tensor<2xf32>
func.func private @unused(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = func.call @unused_declaration(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
// CHECK-NOT: @unused
// CHECK: func.call @used
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = func.call @used(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %y : tensor<2xf32>
}
