// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/no-layers.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @nearest(
// CHECK: nn.gather {{.*}} : tensor<1x2x6x4xf32
// CHECK: nn.gather {{.*}} : tensor<1x2x6x6xf32
func.func @nearest(%x: tensor<1x2x3x4xf32>) -> tensor<1x2x6x6xf32> {
  %s = nn.constant dense<[1.0, 1.0, 2.0, 1.5]> : tensor<4xf32>
  %y = nn.resize %x, none, %s : tensor<1x2x6x6xf32>
  func.return %y : tensor<1x2x6x6xf32>
}

// -----

// CHECK-LABEL: @linear(
// CHECK: nn.transpose {{.*}} : tensor<1x4x3x2xf32
// CHECK: nn.matmul {{.*}} : tensor<1x4x3x3xf32
// CHECK: nn.transpose {{.*}} : tensor<1x3x3x4xf32
// CHECK: nn.matmul {{.*}} : tensor<1x3x5x4xf32
// CHECK: nn.matmul {{.*}} : tensor<1x3x5x6xf32
func.func @linear(%x: tensor<1x2x3x4xf32>) -> tensor<1x3x5x6xf32> {
  %s = nn.constant dense<[1, 3, 5, 6]> : tensor<4xi64>
  %y = nn.resize %x, none, none, %s {mode = "linear"} : tensor<1x3x5x6xf32>
  func.return %y : tensor<1x3x5x6xf32>
}

// -----

// CHECK-LABEL: @cubic(
// CHECK: nn.matmul {{.*}} : tensor<1x2x3x2xf32
func.func @cubic(%x: tensor<1x2x3x4xf32>) -> tensor<1x2x3x2xf32> {
  %s = nn.constant dense<[1, 2, 3, 2]> : tensor<4xi64>
  %y = nn.resize %x, none, none, %s {mode = "cubic", antialias = true} : tensor<1x2x3x2xf32>
  func.return %y : tensor<1x2x3x2xf32>
}

// -----

// CHECK-LABEL: @nearest_of_an_open_size(
// CHECK: nn.range
// CHECK: nn.floor
// CHECK-NOT: nn.resize
func.func @nearest_of_an_open_size(%x: tensor<1x2x?x4xf32, ["h"]>) -> (tensor<1x2x?x4xf32, ["(h//2) + h"]>) {
  %s = nn.constant dense<[1.0, 1.0, 1.5, 1.0]> : tensor<4xf32>
  %y = nn.resize %x, none, %s {nearest_mode = "floor", coordinate_transformation_mode = "asymmetric"} : tensor<1x2x?x4xf32, ["(h//2) + h"]>
  func.return %y : tensor<1x2x?x4xf32, ["(h//2) + h"]>
}

// -----

// CHECK-LABEL: @linear_of_an_open_size(
// CHECK: nn.floor
// CHECK: nn.ceil
// CHECK: nn.add
// CHECK-NOT: nn.resize
func.func @linear_of_an_open_size(%x: tensor<1x2x?x4xf32, ["h"]>) -> tensor<1x2x5x4xf32> {
  %s = nn.constant dense<[1, 2, 5, 4]> : tensor<4xi64>
  %y = nn.resize %x, none, none, %s {mode = "linear", coordinate_transformation_mode = "align_corners"} : tensor<1x2x5x4xf32>
  func.return %y : tensor<1x2x5x4xf32>
}

// -----

func.func @cubic_of_an_open_size(%x: tensor<1x2x?x4xf32, ["h"]>) -> tensor<1x2x?x4xf32, ["2*h"]> {
  %s = nn.constant dense<[1.0, 1.0, 2.0, 1.0]> : tensor<4xf32>
  // expected-error @+1 {{has no fixed size}}
  %y = nn.resize %x, none, %s {mode = "cubic"} : tensor<1x2x?x4xf32, ["2*h"]>
  func.return %y : tensor<1x2x?x4xf32, ["2*h"]>
}

// -----

func.func @crop(%x: tensor<1x2x3x4xf32>) -> tensor<1x2x3x3xf32> {
  %r = nn.constant dense<[0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 2.0, 2.0]> : tensor<8xf32>
  %s = nn.constant dense<[1, 2, 3, 3]> : tensor<4xi64>
  // expected-error @+1 {{the profile has no Resize}}
  %y = nn.resize %x, %r, none, %s {coordinate_transformation_mode = "tf_crop_and_resize"} : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}
