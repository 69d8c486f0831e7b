// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @nearest(
// CHECK: math.floor
// CHECK: tensor.extract %x
func.func @nearest(%x: tensor<?x2x?xui8, ["n", "m"]>)
    -> (tensor<?x3x?xui8, ["n", "2*m"]>, tensor<?x3x?xui8, ["n", "2*m"]>, tensor<?x3x?xui8, ["n", "2*m"]>) {
  %scales = nn.constant dense<[1.0, 1.5, 2.0]> : tensor<3xf32>
  %a = nn.resize %x, none, %scales {coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"} : tensor<?x3x?xui8, ["n", "2*m"]>
  %b = nn.resize %x, none, %scales {nearest_mode = "round_prefer_ceil"} : tensor<?x3x?xui8, ["n", "2*m"]>
  %c = nn.resize %x, none, %scales {coordinate_transformation_mode = "tf_half_pixel_for_nn", nearest_mode = "ceil"} : tensor<?x3x?xui8, ["n", "2*m"]>
  func.return %a, %b, %c : tensor<?x3x?xui8, ["n", "2*m"]>, tensor<?x3x?xui8, ["n", "2*m"]>, tensor<?x3x?xui8, ["n", "2*m"]>
}

// -----

// CHECK-LABEL: @linear(
// CHECK: tensor.extract %x
func.func @linear(%x: tensor<?x3x4xf32, ["n"]>)
    -> (tensor<?x5x1xf32, ["n"]>, tensor<?x5x1xf32, ["n"]>, tensor<?x5x7xf32, ["n"]>) {
  %sizes = nn.constant dense<[5, 1]> : tensor<2xi64>
  %a = nn.resize %x, none, none, %sizes {mode = "linear", axes = array<i64: 1, 2>, coordinate_transformation_mode = "align_corners"} : tensor<?x5x1xf32, ["n"]>
  %b = nn.resize %x, none, none, %sizes {mode = "linear", axes = array<i64: -2, -1>, coordinate_transformation_mode = "pytorch_half_pixel"} : tensor<?x5x1xf32, ["n"]>
  %c = nn.resize %x, none, none, %sizes {axes = array<i64: 1, 2>, keep_aspect_ratio_policy = "not_smaller"} : tensor<?x5x7xf32, ["n"]>
  func.return %a, %b, %c : tensor<?x5x1xf32, ["n"]>, tensor<?x5x1xf32, ["n"]>, tensor<?x5x7xf32, ["n"]>
}

// -----

// INPUT: %scales = [1.0, 1.7]
// CHECK-LABEL: @cubic(
// CHECK: tensor.extract %scales
func.func @cubic(%x: tensor<?x5xf32, ["n"]>, %scales: tensor<2xf32>)
    -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %a = nn.resize %x, none, %scales {mode = "cubic"} : tensor<?x?xf32>
  %b = nn.resize %x, none, %scales {mode = "cubic", exclude_outside = true, cubic_coeff_a = -0.5 : f32, coordinate_transformation_mode = "half_pixel_symmetric"} : tensor<?x?xf32>
  func.return %a, %b : tensor<?x?xf32>, tensor<?x?xf32>
}
