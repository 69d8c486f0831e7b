// RUN: planish-opt %s -p nn-fold-constants --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p 'nn-fold-constants{exact=true size_threshold=8000}' --split-input-file | filecheck %s --check-prefix OPTIONS

// CHECK-LABEL: @exact_arithmetic(
// CHECK-NEXT: %y = nn.constant dense<[4.500000e+00, 8.000000e+00]>
// CHECK-NEXT: func.return %y
// OPTIONS-LABEL: @exact_arithmetic(
// OPTIONS-NEXT: %y = nn.constant
func.func @exact_arithmetic() -> tensor<2xf32> {
  %a = nn.constant dense<[1.5, -2.0]> : tensor<2xf32>
  %0 = nn.add %a, %a : tensor<2xf32>
  %y = nn.multiply %0, %a : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @integer_signs(
// CHECK-NEXT: %q = nn.constant dense<-3>
// CHECK-NEXT: %r = nn.constant dense<[1, -1]>
func.func @integer_signs() -> (tensor<2xi8>, tensor<2xi8>) {
  %a = nn.constant dense<[-7, 7]> : tensor<2xi8>
  %b = nn.constant dense<[2, -2]> : tensor<2xi8>
  %q = nn.divide %a, %b : tensor<2xi8>
  %r = nn.floor_mod %a, %b : tensor<2xi8>
  func.return %q, %r : tensor<2xi8>, tensor<2xi8>
}

// -----

// CHECK-LABEL: @math_library(
// CHECK-NEXT: %y = nn.constant dense<1.41421{{.*}}>
// OPTIONS-LABEL: @math_library(
// OPTIONS: nn.power
func.func @math_library() -> tensor<f32> {
  %a = nn.constant dense<2.0> : tensor<f32>
  %b = nn.constant dense<0.5> : tensor<f32>
  %y = nn.power %a, %b : tensor<f32>
  func.return %y : tensor<f32>
}

// -----

// CHECK-LABEL: @static_part_of_a_shape(
// CHECK-NEXT: %known = nn.constant dense<[3, 5]>
// CHECK-NEXT: %whole = nn.shape_of %x
func.func @static_part_of_a_shape(%x: tensor<?x3x5xf32>) -> (tensor<2xi64>, tensor<3xi64>) {
  %known = nn.shape_of %x {start = 1} : tensor<2xi64>
  %whole = nn.shape_of %x : tensor<3xi64>
  func.return %known, %whole : tensor<2xi64>, tensor<3xi64>
}

// -----

// CHECK-LABEL: @random_ops_and_their_shapes(
// CHECK-NEXT: nn.shape_of
// CHECK-NEXT: nn.random_uniform
// CHECK: nn.random_uniform
func.func @random_ops_and_their_shapes(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %shape = nn.shape_of %x : tensor<1xi64>
  %p = nn.random_uniform %shape : tensor<4xf32>
  %fixed = nn.constant dense<4> : tensor<1xi64>
  %q = nn.random_uniform %fixed {seed = 1.0 : f32} : tensor<4xf32>
  func.return %p, %q : tensor<4xf32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: @pinned(
// CHECK: nn.add
func.func @pinned() -> tensor<i64> {
  %a = nn.constant dense<2> : tensor<i64>
  // expected-remark @+1 {{marked stop_value_propagation}}
  %y = nn.add %a, %a {stop_value_propagation} : tensor<i64>
  func.return %y : tensor<i64>
}

// -----

// CHECK-LABEL: @would_grow(
// CHECK: nn.broadcast
// OPTIONS-LABEL: @would_grow(
// OPTIONS-NEXT: %y = nn.constant
func.func @would_grow() -> tensor<300xf32> {
  %a = nn.constant dense<1.0> : tensor<f32>
  %shape = nn.constant dense<300> : tensor<1xi64>
  // expected-remark @+1 {{the file would grow by 1188 bytes}}
  %y = nn.broadcast %a, %shape : tensor<300xf32>
  func.return %y : tensor<300xf32>
}

// -----

// CHECK-LABEL: @division_by_zero(
// CHECK: nn.divide
func.func @division_by_zero() -> tensor<i8> {
  %a = nn.constant dense<0> : tensor<i8>
  // expected-remark @+1 {{integer division by zero}}
  %y = nn.divide %a, %a : tensor<i8>
  func.return %y : tensor<i8>
}

// -----

// CHECK-LABEL: @cast_out_of_range(
// CHECK: nn.cast
func.func @cast_out_of_range() -> tensor<i8> {
  %a = nn.constant dense<300.0> : tensor<f32>
  // expected-remark @+1 {{does not fit the integer type}}
  %y = nn.cast %a {to = i8} : tensor<i8>
  func.return %y : tensor<i8>
}

// -----

// CHECK-LABEL: @quantised_weights(
// CHECK: nn.dequantize_linear
func.func @quantised_weights() -> tensor<4xf32> {
  %a = nn.constant dense<3> : tensor<4xi8>
  %scale = nn.constant dense<0.5> : tensor<f32>
  // expected-remark @+1 {{it would undo the quantisation}}
  %y = nn.dequantize_linear %a, %scale : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @unsorted_top_k(
// CHECK: nn.top_k
func.func @unsorted_top_k() -> tensor<2xf32> {
  %c = nn.constant dense<[1.0, 3.0, 2.0]> : tensor<3xf32>
  %k = nn.constant dense<2> : tensor<1xi64>
  // expected-remark @+1 {{runtimes differ on its result}}
  %y, %at = nn.top_k %c, %k {sorted = false} : tensor<2xf32>, tensor<2xi64>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @endless_range(
// CHECK: nn.range
func.func @endless_range() -> tensor<?xf32> {
  %zero = nn.constant dense<0.0> : tensor<f32>
  %one = nn.constant dense<1.0> : tensor<f32>
  %far = nn.constant dense<"0x0000807F"> : tensor<f32>
  // expected-remark @+1 {{the size of its result is not known}}
  %y = nn.range %zero, %far, %one : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// A result that needs no rounding is exact, so it is folded even before a floor.
// CHECK-LABEL: @results_without_rounding(
// CHECK-NOT: nn.{{power|exp|log|reduce_prod|floor}}
// OPTIONS-LABEL: @results_without_rounding(
// OPTIONS-NOT: nn.{{power|exp|log|reduce_prod|floor}}
// OPTIONS: %side = nn.constant dense<3.700000e+01>
// OPTIONS-NOT: nn.{{power|exp|log|reduce_prod|floor}}
func.func @results_without_rounding() -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) {
  %n = nn.constant dense<1369.0> : tensor<f32>
  %half = nn.constant dense<0.5> : tensor<f32>
  %root = nn.power %n, %half : tensor<f32>
  %side = nn.floor %root : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %one = nn.exp %zero : tensor<f32>
  %none = nn.log %one : tensor<f32>
  %sizes = nn.constant dense<[14.0, 16.0]> : tensor<2xf32>
  %area = nn.reduce_prod %sizes {keepdims = false} : tensor<f32>
  func.return %side, %one, %none, %area : tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>
}

// -----

// tanh(20) rounds to 1, and a product past 2^24 may round on the way.
// CHECK-LABEL: @results_that_only_look_exact(
// OPTIONS-LABEL: @results_that_only_look_exact(
// OPTIONS: nn.tanh
// OPTIONS: nn.reduce_prod
func.func @results_that_only_look_exact() -> (tensor<f32>, tensor<f32>) {
  %far = nn.constant dense<20.0> : tensor<f32>
  %one = nn.tanh %far : tensor<f32>
  %sizes = nn.constant dense<[4099.0, 4099.0, 3.0]> : tensor<3xf32>
  %volume = nn.reduce_prod %sizes {keepdims = false} : tensor<f32>
  func.return %one, %volume : tensor<f32>, tensor<f32>
}

// -----

// CHECK-LABEL: @vendor_op_stays(
// CHECK: nn.microsoft_gelu
func.func @vendor_op_stays() -> tensor<2xf32> {
  %c = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
  // expected-remark @+1 {{a vendor's op stays as it is}}
  %y = nn.microsoft_gelu %c : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @huge_padding_that_a_stride_skips(
// CHECK: nn.conv
func.func @huge_padding_that_a_stride_skips() -> tensor<1x1x2xf32> {
  %c = nn.constant dense<1.0> : tensor<1x1x1xf32>
  // expected-remark @+1 {{it takes far more work than its size suggests}}
  %y = nn.conv %c, %c {pads = [20000000, 0], strides = [20000000]} : tensor<1x1x2xf32>
  func.return %y : tensor<1x1x2xf32>
}

// -----

// CHECK-LABEL: @keeps_a_less_sharp_result_type(
// CHECK-NEXT: nn.constant dense<[2, 4]> : tensor<2xi32>
// CHECK-NEXT: nn.identity {{.*}} : tensor<?xi32>
func.func @keeps_a_less_sharp_result_type() -> tensor<?xi32> {
  %c = nn.constant dense<[1, 2]> : tensor<2xi32>
  %y = nn.add %c, %c : tensor<?xi32>
  func.return %y : tensor<?xi32>
}
