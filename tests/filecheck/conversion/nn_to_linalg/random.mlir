// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @uniform(
// CHECK: arith.shrui
// CHECK: arith.uitofp
func.func @uniform(%like: tensor<?x?xf32, ["n", "m"]>)
    -> (tensor<?x?xf32, ["n", "m"]>, tensor<?x?xf64, ["n", "m"]>, tensor<?x?xf16, ["n", "m"]>) {
  %s = nn.shape_of %like : tensor<2xi64>
  %a = nn.random_uniform %s {seed = 7.0 : f32, low = -1.0 : f32, high = 3.0 : f32} : tensor<?x?xf32, ["n", "m"]>
  %b = nn.random_uniform %s {seed = 8.0 : f32} : tensor<?x?xf64, ["n", "m"]>
  %c = nn.random_uniform %s {seed = 8.0 : f32} : tensor<?x?xf16, ["n", "m"]>
  func.return %a, %b, %c : tensor<?x?xf32, ["n", "m"]>, tensor<?x?xf64, ["n", "m"]>, tensor<?x?xf16, ["n", "m"]>
}

// -----

// CHECK-LABEL: @normal(
// CHECK: math.cos
func.func @normal() -> (tensor<2x3xf32>) {
  %s = nn.constant dense<[2, 3]> : tensor<2xi64>
  
  %y = nn.random_normal %s {seed = 7.0 : f32, mean = 1.0 : f32} : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}
