// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @no_transpose_between_layers(
// CHECK: linalg.transpose ins(%x
// CHECK-NOT: linalg.transpose
// CHECK: func.return
func.func @no_transpose_between_layers(%x: tensor<?x2x?x?xf32, ["n", "h", "w"]>) -> tensor<?x3xf32, ["n"]> {
  %w = nn.constant dense<[[[[1.0]], [[2.0]]], [[[-3.0]], [[0.5]]]]> : tensor<2x2x1x1xf32>
  %scale = nn.constant dense<[[[2.0]], [[-1.0]]]> : tensor<2x1x1xf32>
  %pads = nn.constant dense<[0, 0, 1, 0, 0, 0, 0, 1]> : tensor<8xi64>
  %scales = nn.constant dense<[1.0, 1.0, 2.0, 1.0]> : tensor<4xf32>
  %space = nn.constant dense<[2, 3]> : tensor<2xi64>
  %one = nn.constant dense<[1]> : tensor<1xi64>
  %four = nn.constant dense<[4]> : tensor<1xi64>
  %a = nn.conv %x, %w : tensor<?x2x?x?xf32>
  %b = nn.multiply %a, %scale : tensor<?x2x?x?xf32>
  %c = nn.concat %a, %b {axis = 1} : tensor<?x4x?x?xf32>
  %d = nn.slice %c, %one, %four, %one : tensor<?x3x?x?xf32>
  %e = nn.pad %d, %pads : tensor<?x3x?x?xf32>
  %f = nn.resize %e, none, %scales : tensor<?x3x?x?xf32>
  %g = nn.max_pool %f {kernel_shape = [2, 1]} : tensor<?x3x?x?xf32>
  %r = nn.reduce_sum %g, %space {keepdims = false} : tensor<?x3xf32, ["n"]>
  func.return %r : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @image_to_tokens(
// CHECK: linalg.pooling_nhwc_max
// CHECK-NOT: linalg.transpose
// CHECK: func.return
func.func @image_to_tokens(%x: tensor<?x3x?x2xf32, ["n", "h"]>) -> tensor<?x?x3xf32> {
  %shape = nn.constant dense<[0, 3, -1]> : tensor<3xi64>
  %a = nn.max_pool %x {kernel_shape = [1, 1]} : tensor<?x3x?x2xf32>
  %b = nn.reshape %a, %shape : tensor<?x3x?xf32>
  %c = nn.abs %b : tensor<?x3x?xf32>
  %r = nn.transpose %c {perm = [0, 2, 1]} : tensor<?x?x3xf32>
  func.return %r : tensor<?x?x3xf32>
}

// -----

// An axis that lies in two parts cannot meet one that may be broadcast.
// CHECK-LABEL: @parted_axis(
// CHECK: linalg.transpose
// CHECK: arith.addf
func.func @parted_axis(%x: tensor<2x3xf32>, %y: tensor<?xf32, ["m"]>) -> tensor<6xf32> {
  %shape = nn.constant dense<[6]> : tensor<1xi64>
  %a = nn.transpose %x : tensor<3x2xf32>
  %b = nn.reshape %a, %shape : tensor<6xf32>
  %r = nn.add %b, %y : tensor<6xf32>
  func.return %r : tensor<6xf32>
}
