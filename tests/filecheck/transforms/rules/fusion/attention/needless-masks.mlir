// RUN: planish-opt %s -p nn-simplify-positions,nn-fuse-attention-layers --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @every_position_is_seen(
// CHECK: nn.softmax %x
func.func @every_position_is_seen(%x: tensor<?x?xf32, ["n", "n"]>) -> tensor<?x?xf32, ["n", "n"]> {
  %zero = nn.constant dense<0> : tensor<i64>
  %one = nn.constant dense<1> : tensor<i64>
  %keys_shape = nn.shape_of %x : tensor<2xi64>
  %keys_axis = nn.constant dense<1> : tensor<i64>
  %keys_size = nn.gather %keys_shape, %keys_axis : tensor<i64>
  %keys = nn.range %zero, %keys_size, %one : tensor<?xi64, ["n"]>
  %seen = nn.greater_equal %keys, %zero : tensor<?xi1, ["n"]>
  %hidden = nn.constant dense<0xFF800000> : tensor<f32>
  %masked = nn.where %seen, %x, %hidden : tensor<?x?xf32, ["n", "n"]>
  %y = nn.softmax %masked {axis = -1} : tensor<?x?xf32, ["n", "n"]>
  func.return %y : tensor<?x?xf32, ["n", "n"]>
}

// -----

// CHECK-LABEL: @the_first_position_is_hidden(
// CHECK: nn.where
func.func @the_first_position_is_hidden(%x: tensor<?x?xf32, ["n", "n"]>) -> tensor<?x?xf32, ["n", "n"]> {
  %zero = nn.constant dense<0> : tensor<i64>
  %one = nn.constant dense<1> : tensor<i64>
  %keys_shape = nn.shape_of %x : tensor<2xi64>
  %keys_axis = nn.constant dense<1> : tensor<i64>
  %keys_size = nn.gather %keys_shape, %keys_axis : tensor<i64>
  %keys = nn.range %zero, %keys_size, %one : tensor<?xi64, ["n"]>
  %seen = nn.greater_equal %keys, %one : tensor<?xi1, ["n"]>
  %hidden = nn.constant dense<0xFF800000> : tensor<f32>
  %masked = nn.where %seen, %x, %hidden : tensor<?x?xf32, ["n", "n"]>
  %y = nn.softmax %masked {axis = -1} : tensor<?x?xf32, ["n", "n"]>
  func.return %y : tensor<?x?xf32, ["n", "n"]>
}

// -----

// CHECK-LABEL: @zeros_beside_a_bias(
// CHECK-NEXT: nn.add %x, %bias
// CHECK-NEXT: nn.softmax
func.func @zeros_beside_a_bias(%x: tensor<?x?xf32, ["n", "n"]>, %bias: tensor<?x?xf32, ["n", "n"]>) -> tensor<?x?xf32, ["n", "n"]> {
  %truth = nn.constant dense<1.0> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %given = nn.broadcast %truth, %shape : tensor<?x?xf32, ["n", "n"]>
  %unit = nn.constant dense<1.0> : tensor<f32>
  %padding = nn.subtract %unit, %given : tensor<?x?xf32, ["n", "n"]>
  %far = nn.constant dense<-10000.0> : tensor<f32>
  %mask = nn.multiply %padding, %far : tensor<?x?xf32, ["n", "n"]>
  %biased = nn.add %bias, %mask : tensor<?x?xf32, ["n", "n"]>
  %masked = nn.add %x, %biased : tensor<?x?xf32, ["n", "n"]>
  %y = nn.softmax %masked {axis = -1} : tensor<?x?xf32, ["n", "n"]>
  func.return %y : tensor<?x?xf32, ["n", "n"]>
}

// -----

// CHECK-LABEL: @other_numbers_beside_a_bias(
// CHECK: nn.multiply
func.func @other_numbers_beside_a_bias(%x: tensor<?x?xf32, ["n", "n"]>, %bias: tensor<?x?xf32, ["n", "n"]>) -> tensor<?x?xf32, ["n", "n"]> {
  %truth = nn.constant dense<0.0> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %given = nn.broadcast %truth, %shape : tensor<?x?xf32, ["n", "n"]>
  %unit = nn.constant dense<1.0> : tensor<f32>
  %padding = nn.subtract %unit, %given : tensor<?x?xf32, ["n", "n"]>
  %far = nn.constant dense<-10000.0> : tensor<f32>
  %mask = nn.multiply %padding, %far : tensor<?x?xf32, ["n", "n"]>
  %biased = nn.add %bias, %mask : tensor<?x?xf32, ["n", "n"]>
  %masked = nn.add %x, %biased : tensor<?x?xf32, ["n", "n"]>
  %y = nn.softmax %masked {axis = -1} : tensor<?x?xf32, ["n", "n"]>
  func.return %y : tensor<?x?xf32, ["n", "n"]>
}

// -----

// CHECK-LABEL: @zeros_that_widen_the_scores(
// CHECK: nn.broadcast %x
// CHECK-NOT: nn.add
func.func @zeros_that_widen_the_scores(%x: tensor<2x4xf32>) -> tensor<3x2x4xf32> {
  %mask = nn.constant dense<0.0> : tensor<3x1x4xf32>
  %masked = nn.add %x, %mask : tensor<3x2x4xf32>
  %y = nn.softmax %masked {axis = -1} : tensor<3x2x4xf32>
  func.return %y : tensor<3x2x4xf32>
}

// -----

// CHECK-LABEL: @negated_scores(
// CHECK: nn.subtract
func.func @negated_scores(%x: tensor<3x2x4xf32>) -> tensor<3x2x4xf32> {
  %mask = nn.constant dense<0.0> : tensor<4xf32>
  %masked = nn.subtract %mask, %x : tensor<3x2x4xf32>
  %y = nn.softmax %masked {axis = -1} : tensor<3x2x4xf32>
  func.return %y : tensor<3x2x4xf32>
}

// -----

// CHECK-LABEL: @true_everywhere(
// CHECK: nn.attention %q, %k, %k :
func.func @true_everywhere(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<true> : tensor<2x2xi1>
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @zeros_for_the_past_too(
// CHECK: nn.attention %q, %k, %k, none, %past, %past
func.func @zeros_for_the_past_too(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>, %past: tensor<1x1x1x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<0.0> : tensor<2x3xf32>
  %y = nn.attention %q, %k, %k, %mask, %past, %past : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @short_mask(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @short_mask(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x3x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<true> : tensor<2x2xi1>
  // expected-remark @+1 {{the mask may be short}}
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @causal_truths(
// CHECK: nn.attention %q, %k, %k {is_causal = true}
func.func @causal_truths(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[true, false], [true, true]]> : tensor<2x2xi1>
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @causal_by_the_lowest_float(
// CHECK: nn.attention %q, %k, %k {is_causal = true}
func.func @causal_by_the_lowest_float(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[0.0, -3.40282347E+38], [0.0, 0.0]]> : tensor<2x2xf32>
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @too_weak_to_hide(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @too_weak_to_hide(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[0.0, -20.0], [0.0, 0.0]]> : tensor<2x2xf32>
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @causal_with_a_bias(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @causal_with_a_bias(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[0.0, -3.40282347E+38], [-1.0, 0.0]]> : tensor<2x2xf32>
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @causal_after_a_past(
// CHECK: nn.attention %q, %k, %k, none, %past, %past {{.*}}is_causal = true
func.func @causal_after_a_past(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>, %past: tensor<1x1x1x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[true, true, false], [true, true, true]]> : tensor<2x3xi1>
  %y = nn.attention %q, %k, %k, %mask, %past, %past : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @not_counted_from_the_past(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @not_counted_from_the_past(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>, %past: tensor<1x1x1x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[true, false, false], [true, true, false]]> : tensor<2x3xi1>
  %y = nn.attention %q, %k, %k, %mask, %past, %past : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @more_keys_than_queries(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @more_keys_than_queries(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x3x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[true, false, false], [true, true, false]]> : tensor<2x3xi1>
  // expected-remark @+1 {{the queries may not be the positions of the new keys}}
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @one_row_for_all_queries(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @one_row_for_all_queries(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x4xf32> {
  %mask = nn.constant dense<[[true, false]]> : tensor<1x2xi1>
  // expected-remark @+1 {{the mask may be repeated along the queries}}
  %y = nn.attention %q, %k, %k, %mask : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @scores_are_a_result(
// CHECK: nn.attention %q, %k, %k, %mask
func.func @scores_are_a_result(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>) -> tensor<1x1x2x2xf32> {
  %mask = nn.constant dense<[[0.0, -3.40282347E+38], [0.0, 0.0]]> : tensor<2x2xf32>
  // expected-remark @+1 {{the scores are a result}}
  %a, %b, %c, %y = nn.attention %q, %k, %k, %mask {qk_matmul_output_mode = 2} : tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>, tensor<1x1x2x4xf32>, tensor<1x1x2x2xf32>
  func.return %y : tensor<1x1x2x2xf32>
}

// -----

// CHECK-LABEL: @last_rows_of_a_triangle(
// CHECK: nn.attention {{.*}}is_causal = true
func.func @last_rows_of_a_triangle(%q: tensor<1x2x?x4xf32, ["n"]>, %past: tensor<1x2x?x4xf32, ["p"]>) -> tensor<1x2x?x4xf32, ["n"]> {
  %shape = nn.shape_of %past {start = 2, end = 3} : tensor<1xi64>
  %new = nn.shape_of %q {start = 2, end = 3} : tensor<1xi64>
  %total = nn.add %shape, %new : tensor<1xi64>
  %square = nn.concat %total, %total {axis = 0} : tensor<2xi64>
  %true = nn.constant dense<true> : tensor<i1>
  %all = nn.broadcast %true, %square : tensor<?x?xi1, ["n + p", "n + p"]>
  %whole = nn.trilu %all {upper = false} : tensor<?x?xi1, ["n + p", "n + p"]>
  %first = nn.constant dense<0> : tensor<1xi64>
  %mask = nn.slice %whole, %shape, %total : tensor<?x?xi1, ["n", "n + p"]>
  %y = nn.attention %q, %q, %q, %mask, %past, %past : tensor<1x2x?x4xf32, ["n"]>
  func.return %y : tensor<1x2x?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @first_rows_of_a_triangle(
// CHECK: nn.attention %q, %q, %q, %mask
func.func @first_rows_of_a_triangle(%q: tensor<1x2x?x4xf32, ["n"]>, %past: tensor<1x2x?x4xf32, ["p"]>) -> tensor<1x2x?x4xf32, ["n"]> {
  %shape = nn.shape_of %past {start = 2, end = 3} : tensor<1xi64>
  %new = nn.shape_of %q {start = 2, end = 3} : tensor<1xi64>
  %total = nn.add %shape, %new : tensor<1xi64>
  %square = nn.concat %total, %total {axis = 0} : tensor<2xi64>
  %true = nn.constant dense<true> : tensor<i1>
  %all = nn.broadcast %true, %square : tensor<?x?xi1, ["n + p", "n + p"]>
  %whole = nn.trilu %all {upper = false} : tensor<?x?xi1, ["n + p", "n + p"]>
  %first = nn.constant dense<0> : tensor<1xi64>
  %mask = nn.slice %whole, %first, %new : tensor<?x?xi1, ["n", "n + p"]>
  %y = nn.attention %q, %q, %q, %mask, %past, %past : tensor<1x2x?x4xf32, ["n"]>
  func.return %y : tensor<1x2x?x4xf32, ["n"]>
}
