// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// ORDINARY-INPUTS: a place must be a number
// CHECK-LABEL: @linear(
// CHECK: linalg.generic
func.func @linear(%x: tensor<?x2x3x4xf32, ["n"]>, %g: tensor<?x2x2x2xf32, ["n"]>) -> (tensor<?x2x2x2xf32, ["n"]>) {
  %y = nn.grid_sample %x, %g : tensor<?x2x2x2xf32, ["n"]>
  func.return %y : tensor<?x2x2x2xf32, ["n"]>
}

// -----

// ORDINARY-INPUTS: a place must be a number
// CHECK-LABEL: @nearest(
// CHECK: linalg.generic
func.func @nearest(%x: tensor<?x2x3x4xf32, ["n"]>, %g: tensor<?x2x2x2xf32, ["n"]>) -> (tensor<?x2x2x2xf32, ["n"]>) {
  %y = nn.grid_sample %x, %g {mode = "nearest", padding_mode = "border", align_corners = true} : tensor<?x2x2x2xf32, ["n"]>
  func.return %y : tensor<?x2x2x2xf32, ["n"]>
}

// -----

// ORDINARY-INPUTS: a place must be a number
// CHECK-LABEL: @cubic(
// CHECK: linalg.generic
func.func @cubic(%x: tensor<?x2x3x4xf32, ["n"]>, %g: tensor<?x2x2x2xf32, ["n"]>) -> (tensor<?x2x2x2xf32, ["n"]>) {
  %y = nn.grid_sample %x, %g {mode = "cubic", padding_mode = "reflection"} : tensor<?x2x2x2xf32, ["n"]>
  func.return %y : tensor<?x2x2x2xf32, ["n"]>
}

// -----

// ORDINARY-INPUTS: a place must be a number
// INPUT: %s = [1, 1, 2, 3]
// CHECK-LABEL: @affine(
// CHECK: linalg.generic
func.func @affine(%t: tensor<?x2x3xf32, ["n"]>, %s: tensor<4xi64>) -> (tensor<?x?x?x2xf32>) {
  %y = nn.affine_grid %t, %s : tensor<?x?x?x2xf32>
  func.return %y : tensor<?x?x?x2xf32>
}

// -----

// ORDINARY-INPUTS: a place must be a number
// INPUT: %r = [[0, 0, 4, 5], [1, 2, 1.5, 2], [-3, -2, 9, 3]]
// INPUT: %b = [1, 0, 1]
// CHECK-LABEL: @roi_means(
// CHECK: linalg.generic
func.func @roi_means(%x: tensor<2x2x6x5xf32>, %r: tensor<3x4xf32>, %b: tensor<3xi64>) -> (tensor<3x2x2x3xf32>) {
  %y = nn.roi_align %x, %r, %b {output_height = 2, output_width = 3} : tensor<3x2x2x3xf32>
  func.return %y : tensor<3x2x2x3xf32>
}

// -----

// ORDINARY-INPUTS: a place must be a number
// INPUT: %r = [[0, 0, 4, 5], [1, 2, 1.5, 2], [-3, -2, 9, 3]]
// INPUT: %b = [1, 0, 1]
// CHECK-LABEL: @roi_maxima(
// CHECK: linalg.generic
func.func @roi_maxima(%x: tensor<2x2x6x5xf32>, %r: tensor<3x4xf32>, %b: tensor<3xi64>) -> (tensor<3x2x1x1xf32>) {
  %y = nn.roi_align %x, %r, %b {mode = "max", sampling_ratio = 2, coordinate_transformation_mode = "output_half_pixel"} : tensor<3x2x1x1xf32>
  func.return %y : tensor<3x2x1x1xf32>
}
