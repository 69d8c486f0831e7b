// RUN: planish-opt %s -p 'nn-decompose{enable=fold-refused-op,fold-refused-rounded-op,compute-in-wide-floats,compute-in-wide-integers,drop-allowzero,list-axes,pad-every-axis,drop-unit-dilations,bernoulli-to-uniform,resize-every-axis,resize-down-then-up,recur-time-first}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @fold_refused_op_tile(
// CHECK-NEXT: %y = nn.constant
// CHECK-NEXT: func.return %y
func.func @fold_refused_op_tile() -> tensor<6xf32> {
  %0 = nn.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
  %1 = nn.constant dense<3> : tensor<1xi64>
  %y = nn.tile %0, %1 : tensor<6xf32>
  func.return %y : tensor<6xf32>
}

// -----

// CHECK-LABEL: @fold_refused_op_not_variable(
// CHECK-NEXT: %0 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %y = nn.tile %a, %0
// CHECK-NEXT: func.return %y
func.func @fold_refused_op_not_variable(%a: tensor<2xf32>) -> tensor<6xf32> {
  %0 = nn.constant dense<3> : tensor<1xi64>
  %y = nn.tile %a, %0 : tensor<6xf32>
  func.return %y : tensor<6xf32>
}

// -----

// CHECK-LABEL: @fold_refused_rounded_op_sine(
// CHECK-NEXT: %y = nn.constant dense<[8.414710e-01, 9.092974e-01]> : tensor<2xf32>
// CHECK-NEXT: func.return %y
func.func @fold_refused_rounded_op_sine() -> tensor<2xf32> {
  %0 = nn.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
  %y = nn.sin %0 : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @compute_in_wide_floats_half(
// CHECK-NEXT: %0 = nn.cast %a {to = f32}
// CHECK-NEXT: %1 = nn.cast %b {to = f32}
// CHECK-NEXT: %2 = nn.divide %0, %1
// CHECK-NEXT: %y = nn.cast %2 {to = f16}
// CHECK-NEXT: func.return %y
func.func @compute_in_wide_floats_half(%a: tensor<4xf16>, %b: tensor<4xf16>) -> tensor<4xf16> {
  %y = nn.divide %a, %b : tensor<4xf16>
  func.return %y : tensor<4xf16>
}

// -----

// CHECK-LABEL: @compute_in_wide_floats_not_single(
// CHECK-NEXT: %y = nn.divide %a, %b
// CHECK-NEXT: func.return %y
func.func @compute_in_wide_floats_not_single(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.divide %a, %b : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @compute_in_wide_integers_wraps(
// CHECK-NEXT: %0 = nn.cast %a {to = i32}
// CHECK-NEXT: %1 = nn.cast %b {to = i32}
// CHECK-NEXT: %2 = nn.multiply %0, %1
// CHECK-NEXT: %y = nn.cast %2 {to = i8}
// CHECK-NEXT: func.return %y
func.func @compute_in_wide_integers_wraps(%a: tensor<8xi8>, %b: tensor<8xi8>) -> tensor<8xi8> {
  %y = nn.multiply %a, %b : tensor<8xi8>
  func.return %y : tensor<8xi8>
}

// -----

// CHECK-LABEL: @compute_in_wide_integers_booleans(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.cast %a {to = i32}
// CHECK-NEXT: %2 = nn.reduce_min %1, %0
// CHECK-NEXT: %3 = nn.constant dense<0> : tensor<i32>
// CHECK-NEXT: %4 = nn.constant dense<1> : tensor<i32>
// CHECK-NEXT: %5 = nn.clip %2, %3, %4
// CHECK-NEXT: %y = nn.cast %5 {to = i1}
// CHECK-NEXT: func.return %y
func.func @compute_in_wide_integers_booleans(%a: tensor<2x?xi1, ["n"]>) -> tensor<2x1xi1> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_min %a, %0 : tensor<2x1xi1>
  func.return %y : tensor<2x1xi1>
}

// -----

// CHECK-LABEL: @compute_in_wide_integers_not_wide(
// CHECK-NEXT: %y = nn.multiply %a, %b
// CHECK-NEXT: func.return %y
func.func @compute_in_wide_integers_not_wide(%a: tensor<8xi64>, %b: tensor<8xi64>) -> tensor<8xi64> {
  %y = nn.multiply %a, %b : tensor<8xi64>
  func.return %y : tensor<8xi64>
}

// -----

// CHECK-LABEL: @drop_allowzero_no_zero(
// CHECK-NEXT: %0 = nn.constant dense<[-1, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %y = nn.reshape %a, %0
// CHECK-NEXT: func.return %y
func.func @drop_allowzero_no_zero(%a: tensor<?x6xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 2, 3]> : tensor<3xi64>
  %y = nn.reshape %a, %0 {allowzero = true} : tensor<?x2x3xf32, ["n"]>
  func.return %y : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @drop_allowzero_not_zero(
// CHECK-NEXT: %0 = nn.constant dense<[3, 0]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.reshape %a, %0 {allowzero = true}
// CHECK-NEXT: func.return %y
func.func @drop_allowzero_not_zero(%a: tensor<0x3xf32>) -> tensor<3x0xf32> {
  %0 = nn.constant dense<[3, 0]> : tensor<2xi64>
  // expected-remark @+1 {{the new ops would not be valid: cannot reshape tensor<0x3xf32> to [3, 0]}}
  %y = nn.reshape %a, %0 {allowzero = true} : tensor<3x0xf32>
  func.return %y : tensor<3x0xf32>
}

// -----

// CHECK-LABEL: @list_axes_listed(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_max %a, %0
// CHECK-NEXT: func.return %y
func.func @list_axes_listed(%a: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_max %a, %0 {noop_with_empty_axes = true} : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @list_axes_none(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %a, %0
// CHECK-NEXT: %2 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_l1 %1, %2 {keepdims = false}
// CHECK-NEXT: func.return %y
func.func @list_axes_none(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = nn.reduce_l1 %a {noop_with_empty_axes = true} : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @pad_every_axis_last(
// CHECK-NEXT: %0 = nn.constant dense<[0, 1, 0, 2]> : tensor<4xi64>
// CHECK-NEXT: %y = nn.pad %a, %0
// CHECK-NEXT: func.return %y
func.func @pad_every_axis_last(%a: tensor<2x3xf32>) -> tensor<2x6xf32> {
  %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
  %1 = nn.constant dense<-1> : tensor<1xi64>
  %y = nn.pad %a, %0, none, %1 : tensor<2x6xf32>
  func.return %y : tensor<2x6xf32>
}

// -----

// CHECK-LABEL: @drop_unit_dilations_ones(
// CHECK-NEXT: %y = nn.average_pool %a {kernel_shape = array<i64: 2>}
// CHECK-NEXT: func.return %y
func.func @drop_unit_dilations_ones(%a: tensor<1x1x4xf32>) -> tensor<1x1x3xf32> {
  %y = nn.average_pool %a {kernel_shape = array<i64: 2>, dilations = array<i64: 1>} : tensor<1x1x3xf32>
  func.return %y : tensor<1x1x3xf32>
}

// -----

// CHECK-LABEL: @drop_unit_dilations_not_twos(
// CHECK-NEXT: %y = nn.average_pool %a {kernel_shape = array<i64: 2>, dilations = array<i64: 2>}
// CHECK-NEXT: func.return %y
func.func @drop_unit_dilations_not_twos(%a: tensor<1x1x4xf32>) -> tensor<1x1x2xf32> {
  %y = nn.average_pool %a {kernel_shape = array<i64: 2>, dilations = array<i64: 2>} : tensor<1x1x2xf32>
  func.return %y : tensor<1x1x2xf32>
}

// -----

// CHECK-LABEL: @bernoulli_to_uniform_certain(
// CHECK-NEXT: %0 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.random_uniform %0
// CHECK-NEXT: %2 = nn.less %1, %p
// CHECK-NEXT: %y = nn.cast %2 {to = f32}
// CHECK-NEXT: func.return %y
// INPUT: %p = [0, 1, 1, 0]
func.func @bernoulli_to_uniform_certain(%p: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.bernoulli %p : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @bernoulli_to_uniform_not_seeded(
// CHECK-NEXT: %y = nn.bernoulli %p {seed = 1.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @bernoulli_to_uniform_not_seeded(%p: tensor<4xf32>) -> tensor<4xf32> {
  // expected-remark @+1 {{its seed would give other numbers}}
  %y = nn.bernoulli %p {seed = 1.000000e+00 : f32} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @resize_every_axis_scales(
// CHECK-NEXT: %0 = nn.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
// CHECK-NEXT: %y = nn.resize %a, none, %0
// CHECK-NEXT: func.return %y
func.func @resize_every_axis_scales(%a: tensor<2x3xf32>) -> tensor<2x6xf32> {
  %0 = nn.constant dense<2.000000e+00> : tensor<1xf32>
  %y = nn.resize %a, none, %0 {axes = array<i64: 1>} : tensor<2x6xf32>
  func.return %y : tensor<2x6xf32>
}

// -----

// CHECK-LABEL: @resize_every_axis_sizes(
// CHECK-NEXT: %0 = nn.constant dense<[2, 5]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.resize %a, none, none, %0
// CHECK-NEXT: func.return %y
func.func @resize_every_axis_sizes(%a: tensor<2x3xf32>) -> tensor<2x5xf32> {
  %0 = nn.constant dense<5> : tensor<1xi64>
  %y = nn.resize %a, none, none, %0 {axes = array<i64: 1>} : tensor<2x5xf32>
  func.return %y : tensor<2x5xf32>
}

// -----

// CHECK-LABEL: @resize_every_axis_not_keeps_ratio(
// CHECK-NEXT: %0 = nn.constant dense<5> : tensor<1xi64>
// CHECK-NEXT: %y = nn.resize %a, none, none, %0 {axes = array<i64: 1>, keep_aspect_ratio_policy = "not_larger"}
// CHECK-NEXT: func.return %y
func.func @resize_every_axis_not_keeps_ratio(%a: tensor<2x3xf32>) -> tensor<2x5xf32> {
  %0 = nn.constant dense<5> : tensor<1xi64>
  %y = nn.resize %a, none, none, %0 {axes = array<i64: 1>, keep_aspect_ratio_policy = "not_larger"} : tensor<2x5xf32>
  func.return %y : tensor<2x5xf32>
}

// -----

// CHECK-LABEL: @recur_time_first_rnn(
// CHECK-NEXT: %0 = nn.transpose %a {perm = array<i64: 1, 0, 2>}
// CHECK-NEXT: %1 = nn.transpose %h {perm = array<i64: 1, 0, 2>}
// CHECK-NEXT: %2, %3 = nn.rnn %0, %w, %r, none, none, %1
// CHECK-NEXT: %y = nn.transpose %2 {perm = array<i64: 2, 0, 1, 3>}
// CHECK-NEXT: %z = nn.transpose %3 {perm = array<i64: 1, 0, 2>}
// CHECK-NEXT: func.return %y, %z
func.func @recur_time_first_rnn(%a: tensor<2x3x1xf32>, %w: tensor<1x1x1xf32>, %r: tensor<1x1x1xf32>, %h: tensor<2x1x1xf32>) -> (tensor<2x3x1x1xf32>, tensor<2x1x1xf32>) {
  %y, %z = nn.rnn %a, %w, %r, none, none, %h {layout = true} : tensor<2x3x1x1xf32>, tensor<2x1x1xf32>
  func.return %y, %z : tensor<2x3x1x1xf32>, tensor<2x1x1xf32>
}

// -----

// CHECK-LABEL: @drop_allowzero_with_a_zero(
// CHECK: allowzero = true
func.func @drop_allowzero_with_a_zero(%a: tensor<0x3xf32>, %b: tensor<?xf32, ["n"]>) -> tensor<?x0xf32, ["n"]> {
  %n = nn.shape_of %b : tensor<1xi64>
  %zero = nn.constant dense<0> : tensor<1xi64>
  %s = nn.concat %n, %zero {axis = 0} : tensor<2xi64>
  // expected-remark @+1 {{its shape holds a 0}}
  %y = nn.reshape %a, %s {allowzero = true} : tensor<?x0xf32, ["n"]>
  func.return %y : tensor<?x0xf32, ["n"]>
}

// -----

// CHECK-LABEL: @resize_down_then_up(
// CHECK: nn.resize %a, {{.*}}nearest_mode = "ceil"
// CHECK: %y = nn.resize {{.*}}nearest_mode = "floor"{{.*}} : tensor<3x6xf32>
func.func @resize_down_then_up(%a: tensor<4x4xf32>) -> tensor<3x6xf32> {
  %scales = nn.constant dense<[0.75, 1.5]> : tensor<2xf32>
  %y = nn.resize %a, none, %scales {coordinate_transformation_mode = "asymmetric", nearest_mode = "simple"} : tensor<3x6xf32>
  func.return %y : tensor<3x6xf32>
}

// -----

// CHECK-LABEL: @resize_down_then_hardly_up(
// CHECK: "simple"
func.func @resize_down_then_hardly_up(%a: tensor<4x4xf32>) -> tensor<3x4xf32> {
  %scales = nn.constant dense<[0.75, 1.125]> : tensor<2xf32>
  // expected-remark @+1 {{enlarging alone would not change the shape}}
  %y = nn.resize %a, none, %scales {coordinate_transformation_mode = "asymmetric", nearest_mode = "simple"} : tensor<3x4xf32>
  func.return %y : tensor<3x4xf32>
}
