// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/windows.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @automatic_padding(
// CHECK: nn.conv {{.*}} : tensor<1x2x6x6xf32
func.func @automatic_padding(%x: tensor<1x2x6x6xf32>, %w: tensor<2x2x3x3xf32>) -> tensor<1x2x6x6xf32> {
  %y = nn.conv %x, %w {auto_pad = "SAME_UPPER"} : tensor<1x2x6x6xf32>
  func.return %y : tensor<1x2x6x6xf32>
}

// -----

func.func @automatic_padding_of_an_open_size(%x: tensor<1x2x?x6xf32, ["h"]>, %w: tensor<2x2x3x3xf32>) -> (tensor<1x2x?x3xf32, ["((h + 1)//2)"]>) {
  // expected-error @+1 {{the padding depends on an axis that has no fixed size}}
  %y = nn.conv %x, %w {auto_pad = "SAME_UPPER", strides = array<i64: 2, 2>} : tensor<1x2x?x3xf32, ["((h + 1)//2)"]>
  func.return %y : tensor<1x2x?x3xf32, ["((h + 1)//2)"]>
}

// -----

// CHECK-LABEL: @uneven_padding(
// CHECK: nn.pad {{.*}} : tensor<1x2x7x7xf32
// CHECK: nn.conv {{.*}} : tensor<1x2x5x5xf32
func.func @uneven_padding(%x: tensor<1x2x6x6xf32>, %w: tensor<2x2x3x3xf32>) -> tensor<1x2x5x5xf32> {
  %y = nn.conv %x, %w {pads = array<i64: 0, 0, 1, 1>} : tensor<1x2x5x5xf32>
  func.return %y : tensor<1x2x5x5xf32>
}

// -----

// CHECK-LABEL: @average_of_what_is_inside(
// CHECK: nn.pad {{.*}} : tensor<1x2x8x8xf32
// CHECK: nn.average_pool {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.multiply {{.*}} : tensor<1x2x6x6xf32
func.func @average_of_what_is_inside(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x6x6xf32> {
  %y = nn.average_pool %x {kernel_shape = array<i64: 3, 3>, pads = array<i64: 1, 1, 1, 1>} : tensor<1x2x6x6xf32>
  func.return %y : tensor<1x2x6x6xf32>
}

// -----

// CHECK-LABEL: @last_window(
// CHECK: nn.pad {{.*}} : tensor<1x2x7x7xf32
// CHECK: nn.average_pool {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.multiply {{.*}} : tensor<1x2x3x3xf32
func.func @last_window(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x3x3xf32> {
  %y = nn.average_pool %x {kernel_shape = array<i64: 3, 3>, strides = array<i64: 2, 2>, ceil_mode = true} : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// -----

func.func @last_window_of_an_open_size(%x: tensor<1x2x?x6xf32, ["h"]>) -> (tensor<1x2x?x3xf32, ["(h//2)"]>) {
  // expected-error @+1 {{the padding depends on an axis that has no fixed size}}
  %y = nn.average_pool %x {kernel_shape = array<i64: 3, 3>, strides = array<i64: 2, 2>, ceil_mode = true} : tensor<1x2x?x3xf32, ["(h//2)"]>
  func.return %y : tensor<1x2x?x3xf32, ["(h//2)"]>
}

// -----

// CHECK-LABEL: @window_longer_than_the_input(
// CHECK: nn.max_pool {{.*}} : tensor<1x2x1x1xf32
func.func @window_longer_than_the_input(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x1x1xf32> {
  %y = nn.max_pool %x {kernel_shape = array<i64: 3, 3>, strides = array<i64: 2, 2>, ceil_mode = true} : tensor<1x2x1x1xf32>
  func.return %y : tensor<1x2x1x1xf32>
}

// -----

// CHECK-LABEL: @long_strides(
// CHECK: nn.conv {{.*}} : tensor<1x2x4x4xf32
// CHECK: nn.slice {{.*}} : tensor<1x2x2x2xf32
func.func @long_strides(%x: tensor<1x2x6x6xf32>, %w: tensor<2x2x3x3xf32>) -> tensor<1x2x2x2xf32> {
  %y = nn.conv %x, %w {strides = array<i64: 3, 3>} : tensor<1x2x2x2xf32>
  func.return %y : tensor<1x2x2x2xf32>
}

// -----

// CHECK-LABEL: @dilations(
// CHECK: nn.conv {{.*}} : tensor<1x1x4x4xf32
func.func @dilations(%x: tensor<1x2x6x6xf32>) -> tensor<1x1x4x4xf32> {
  %w = nn.constant dense<[[[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]]]]> : tensor<1x2x2x2xf32>
  %y = nn.conv %x, %w {dilations = array<i64: 2, 2>} : tensor<1x1x4x4xf32>
  func.return %y : tensor<1x1x4x4xf32>
}

// -----

func.func @dilations_with_computed_weights(%x: tensor<1x2x6x6xf32>, %w: tensor<1x2x2x2xf32>) -> tensor<1x1x4x4xf32> {
  // expected-error @+1 {{allows dilations 1, not [2, 2]}}
  %y = nn.conv %x, %w {dilations = array<i64: 2, 2>} : tensor<1x1x4x4xf32>
  func.return %y : tensor<1x1x4x4xf32>
}

// -----

// CHECK-LABEL: @groups(
// CHECK: nn.slice {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.slice {{.*}} : tensor<1x2x1x1xf32
// CHECK: nn.slice {{.*}} : tensor<1xf32
// CHECK: nn.conv {{.*}} : tensor<1x1x3x3xf32
// CHECK: nn.slice {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.slice {{.*}} : tensor<1x2x1x1xf32
// CHECK: nn.slice {{.*}} : tensor<1xf32
// CHECK: nn.conv {{.*}} : tensor<1x1x3x3xf32
// CHECK: nn.concat {{.*}} : tensor<1x2x3x3xf32
func.func @groups(%x: tensor<1x4x3x3xf32>, %w: tensor<2x2x1x1xf32>, %b: tensor<2xf32>) -> tensor<1x2x3x3xf32> {
  %y = nn.conv %x, %w, %b {group = 2} : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @many_groups(
// CHECK: nn.conv {{.*}} : tensor<1x33x1x1xf32
func.func @many_groups(%x: tensor<1x66x1x1xf32>) -> tensor<1x33x1x1xf32> {
  %w = nn.constant dense<0.5> : tensor<33x2x1x1xf32>
  %y = nn.conv %x, %w {group = 33} : tensor<1x33x1x1xf32>
  func.return %y : tensor<1x33x1x1xf32>
}

// -----

// CHECK-LABEL: @large_kernel(
// CHECK-COUNT-2: nn.conv
// CHECK: nn.add
func.func @large_kernel(%x: tensor<1x2x6x6xf32>, %w: tensor<2x2x5x1xf32>, %b: tensor<2xf32>) -> tensor<1x2x6x6xf32> {
  %y = nn.conv %x, %w, %b {pads = array<i64: 2, 0, 2, 0>} : tensor<1x2x6x6xf32>
  func.return %y : tensor<1x2x6x6xf32>
}

// -----

// CHECK-LABEL: @large_maximum(
// CHECK: nn.max_pool {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.max_pool {{.*}} : tensor<1x2x6x6xf32
func.func @large_maximum(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x6x6xf32> {
  %y = nn.max_pool %x {kernel_shape = array<i64: 5, 5>, pads = array<i64: 2, 2, 2, 2>} : tensor<1x2x6x6xf32>
  func.return %y : tensor<1x2x6x6xf32>
}

// -----

func.func @maximum_with_its_places(%x: tensor<1x2x6x6xf32>) -> (tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>) {
  // expected-error @+1 {{allows kernel_shape up to 3, not [5, 5]}}
  %y, %i = nn.max_pool %x {kernel_shape = array<i64: 5, 5>} : tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64> loc(""("y"("i")))
  func.return %y, %i : tensor<1x2x2x2xf32>, tensor<1x2x2x2xi64>
}

// -----

// CHECK-LABEL: @one_spatial_axis(
// CHECK: nn.unsqueeze {{.*}} : tensor<2x2x3x1xf32
// CHECK: nn.unsqueeze {{.*}} : tensor<1x2x6x1xf32
// CHECK: nn.conv {{.*}} : tensor<1x2x3x1xf32
// CHECK: nn.squeeze {{.*}} : tensor<1x2x3xf32
func.func @one_spatial_axis(%x: tensor<1x2x6xf32>, %w: tensor<2x2x3xf32>) -> tensor<1x2x3xf32> {
  %y = nn.conv %x, %w {pads = array<i64: 1, 1>, strides = array<i64: 2>} : tensor<1x2x3xf32>
  func.return %y : tensor<1x2x3xf32>
}

// -----

// CHECK-LABEL: @lp_pool(
// CHECK: nn.abs {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.power {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.average_pool {{.*}} : tensor<1x2x5x5xf32
// CHECK: nn.multiply {{.*}} : tensor<1x2x5x5xf32
// CHECK: nn.power {{.*}} : tensor<1x2x5x5xf32
func.func @lp_pool(%x: tensor<1x2x6x6xf32>) -> tensor<1x2x5x5xf32> {
  %y = nn.lp_pool %x {kernel_shape = array<i64: 2, 2>} : tensor<1x2x5x5xf32>
  func.return %y : tensor<1x2x5x5xf32>
}

// -----

// CHECK-LABEL: @lp_pool_in_16_bits(
// CHECK: nn.cast {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.abs {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.power {{.*}} : tensor<1x2x6x6xf32
// CHECK: nn.average_pool {{.*}} : tensor<1x2x5x5xf32
// CHECK: nn.multiply {{.*}} : tensor<1x2x5x5xf32
// CHECK: nn.power {{.*}} : tensor<1x2x5x5xf32
// CHECK: nn.cast {{.*}} : tensor<1x2x5x5xf16
func.func @lp_pool_in_16_bits(%x: tensor<1x2x6x6xf16>) -> tensor<1x2x5x5xf16> {
  %y = nn.lp_pool %x {kernel_shape = array<i64: 2, 2>} : tensor<1x2x5x5xf16>
  func.return %y : tensor<1x2x5x5xf16>
}

// -----

// CHECK-LABEL: @space_to_depth(
// CHECK: nn.conv {{.*}} : tensor<1x8x?x2xf32
func.func @space_to_depth(%x: tensor<1x2x?x4xf32, ["h"]>) -> (tensor<1x8x?x2xf32, ["(h//2)"]>) {
  %y = nn.space_to_depth %x {blocksize = 2} : tensor<1x8x?x2xf32, ["(h//2)"]>
  func.return %y : tensor<1x8x?x2xf32, ["(h//2)"]>
}
