// RUN: planish-opt %s -p nn-hoist-slices,nn-fold-constants --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @last_token_of_a_residual_block(
// CHECK: %[[ROW:.*]] = nn.gather %x, %{{.*}} {axis = 1 : i64} : tensor<?x1x4xf32, ["b"]>
// CHECK-NEXT: %[[NORM:.*]] = nn.layer_normalization %[[ROW]], %g
// CHECK-NEXT: %[[PRODUCT:.*]] = nn.matmul %[[NORM]], %w
// CHECK-NEXT: %[[SUM:.*]] = nn.add %[[ROW]], %[[PRODUCT]]
// CHECK: nn.squeeze %[[SUM]]
func.func @last_token_of_a_residual_block(%x: tensor<?x?x4xf32, ["b", "n"]>, %g: tensor<4xf32>, %w: tensor<4x4xf32>) -> tensor<?x4xf32, ["b"]> {
  %0 = nn.layer_normalization %x, %g : tensor<?x?x4xf32, ["b", "n"]>
  %1 = nn.matmul %0, %w : tensor<?x?x4xf32, ["b", "n"]>
  %2 = nn.add %x, %1 : tensor<?x?x4xf32, ["b", "n"]>
  %last = nn.constant dense<-1> : tensor<i64>
  %3 = nn.gather %2, %last {axis = 1} : tensor<?x4xf32, ["b"]>
  func.return %3 : tensor<?x4xf32, ["b"]>
}

// -----

// CHECK-LABEL: @rows_merged_with_the_batch(
// CHECK: nn.slice %x, {{.*}} : tensor<2x1x4xf32>
// CHECK: nn.gemm {{.*}} : tensor<2x4xf32>
func.func @rows_merged_with_the_batch(%x: tensor<2x8x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x1x4xf32> {
  %flat = nn.constant dense<[16, 4]> : tensor<2xi64>
  %apart = nn.constant dense<[2, 8, 4]> : tensor<3xi64>
  %0 = nn.reshape %x, %flat : tensor<16x4xf32>
  %1 = nn.gemm %0, %w : tensor<16x4xf32>
  %2 = nn.reshape %1, %apart : tensor<2x8x4xf32>
  %zero = nn.constant dense<0> : tensor<1xi64>
  %one = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.slice %2, %zero, %one, %one : tensor<2x1x4xf32>
  func.return %3 : tensor<2x1x4xf32>
}

// -----

// CHECK-LABEL: @given_merged(
// CHECK: nn.slice {{.*}} : tensor<2x1x1x16xf32>
// CHECK: nn.gemm {{.*}} : tensor<2x16xf32>
func.func @given_merged(%x: tensor<16x16xf32>, %w: tensor<16x16xf32>) -> tensor<2x1x16xf32> {
  %apart = nn.constant dense<[2, 8, 16]> : tensor<3xi64>
  %0 = nn.gemm %x, %w : tensor<16x16xf32>
  %1 = nn.reshape %0, %apart : tensor<2x8x16xf32>
  %three = nn.constant dense<3> : tensor<1xi64>
  %four = nn.constant dense<4> : tensor<1xi64>
  %one = nn.constant dense<1> : tensor<1xi64>
  %2 = nn.slice %1, %three, %four, %one : tensor<2x1x16xf32>
  func.return %2 : tensor<2x1x16xf32>
}

// -----

// CHECK-LABEL: @two_axes(
// CHECK: %[[ROWS:.*]] = nn.slice %x, {{.*}} : tensor<2x16xf32>
// CHECK: %[[COLUMNS:.*]] = nn.slice %w, {{.*}} : tensor<16x2xf32>
// CHECK: nn.matmul %[[ROWS]], %[[COLUMNS]]
func.func @two_axes(%x: tensor<16x16xf32>, %w: tensor<16x16xf32>) -> tensor<2x2xf32> {
  %0 = nn.matmul %x, %w : tensor<16x16xf32>
  %starts = nn.constant dense<[1, 4]> : tensor<2xi64>
  %ends = nn.constant dense<[3, 6]> : tensor<2xi64>
  %1 = nn.slice %0, %starts, %ends : tensor<2x2xf32>
  func.return %1 : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @causal_attention(
// CHECK: nn.less_equal {{.*}} : tensor<1x?xi1, ["n"]>
// CHECK: nn.attention %{{[0-9]+}}, %k, %v, %{{[0-9]+}} : tensor<1x2x1x4xf32>
func.func @causal_attention(%q: tensor<1x2x?x4xf32, ["n"]>, %k: tensor<1x2x?x4xf32, ["n"]>, %v: tensor<1x2x?x4xf32, ["n"]>) -> tensor<1x2x1x4xf32> {
  %0 = nn.attention %q, %k, %v {is_causal = true} : tensor<1x2x?x4xf32, ["n"]>
  %last = nn.constant dense<[-1]> : tensor<1xi64>
  %1 = nn.gather %0, %last {axis = 2} : tensor<1x2x1x4xf32>
  func.return %1 : tensor<1x2x1x4xf32>
}

// -----

// CHECK-LABEL: @window_and_cache(
// CHECK: nn.attention {{.*}} : tensor<1x2x1x4xf32>, tensor<1x2x11x4xf32>, tensor<1x2x11x4xf32>
func.func @window_and_cache(%q: tensor<1x2x8x4xf32>, %k: tensor<1x2x8x4xf32>, %past: tensor<1x2x3x4xf32>, %mask: tensor<8x11xf32>) -> (tensor<1x2x1x4xf32>, tensor<1x2x11x4xf32>) {
  %0, %keys, %values = nn.attention %q, %k, %k, %mask, %past, %past {left_window_size = 2, right_window_size = 1} : tensor<1x2x8x4xf32>, tensor<1x2x11x4xf32>, tensor<1x2x11x4xf32>
  %fifth = nn.constant dense<[4]> : tensor<1xi64>
  %1 = nn.gather %0, %fifth {axis = 2} : tensor<1x2x1x4xf32>
  func.return %1, %keys : tensor<1x2x1x4xf32>, tensor<1x2x11x4xf32>
}

// -----

// CHECK-LABEL: @shape_is_read(
// CHECK: nn.shape_of %x
// CHECK-NOT: nn.relu %x
// CHECK: nn.relu {{.*}} : tensor<1x4xf32>
func.func @shape_is_read(%x: tensor<?x4xf32, ["n"]>) -> (tensor<1x4xf32>, tensor<2xi64>) {
  %0 = nn.relu %x : tensor<?x4xf32, ["n"]>
  %1 = nn.shape_of %0 : tensor<2xi64>
  %2 = nn.add %1, %1 : tensor<2xi64>
  %first = nn.constant dense<[0]> : tensor<1xi64>
  %3 = nn.gather %0, %first : tensor<1x4xf32>
  func.return %3, %2 : tensor<1x4xf32>, tensor<2xi64>
}

// -----

// CHECK-LABEL: @stops_where_positions_mix(
// CHECK: %[[WHOLE:.*]] = nn.softmax %x {axis = 0 : i64} : tensor<8x4xf32>
// CHECK-NEXT: %[[ROW:.*]] = nn.gather %[[WHOLE]]
// CHECK-NEXT: nn.relu %[[ROW]]
func.func @stops_where_positions_mix(%x: tensor<8x4xf32>) -> tensor<1x4xf32> {
  %first = nn.constant dense<[0]> : tensor<1xi64>
  %0 = nn.softmax %x {axis = 0} : tensor<8x4xf32>
  %1 = nn.relu %0 : tensor<8x4xf32>
  %2 = nn.gather %1, %first : tensor<1x4xf32>
  func.return %2 : tensor<1x4xf32>
}

// -----

// CHECK-LABEL: @used_whole_too(
// CHECK-NEXT: nn.matmul %x, %w : tensor<8x4xf32>
func.func @used_whole_too(%x: tensor<8x4xf32>, %w: tensor<4x4xf32>) -> (tensor<1x4xf32>, tensor<8x4xf32>) {
  %0 = nn.matmul %x, %w : tensor<8x4xf32>
  %first = nn.constant dense<[0]> : tensor<1xi64>
  %1 = nn.gather %0, %first : tensor<1x4xf32>
  func.return %1, %0 : tensor<1x4xf32>, tensor<8x4xf32>
}

// -----

// CHECK-LABEL: @may_broadcast(
// CHECK-NEXT: nn.add %x, %y
func.func @may_broadcast(%x: tensor<8x64xf32>, %y: tensor<?x64xf32, ["m"]>) -> tensor<1x64xf32> {
  %0 = nn.add %x, %y : tensor<8x64xf32>
  %third = nn.constant dense<[2]> : tensor<1xi64>
  %1 = nn.gather %0, %third : tensor<1x64xf32>
  func.return %1 : tensor<1x64xf32>
}

// -----

// CHECK-LABEL: @before_a_discontinuity(
// CHECK: nn.matmul %x, %w : tensor<8x4xf32>
// CHECK: nn.floor {{.*}} : tensor<1x4xf32>
func.func @before_a_discontinuity(%x: tensor<8x4xf32>, %w: tensor<4x4xf32>) -> tensor<1x4xf32> {
  %0 = nn.matmul %x, %w : tensor<8x4xf32>
  %1 = nn.floor %0 : tensor<8x4xf32>
  %first = nn.constant dense<[0]> : tensor<1xi64>
  %2 = nn.gather %1, %first : tensor<1x4xf32>
  func.return %2 : tensor<1x4xf32>
}

// -----

// CHECK-LABEL: @quantised(
// CHECK: nn.matmul {{.*}} : tensor<8x4xf32>
func.func @quantised(%x: tensor<8x4xui8>, %w: tensor<4x4xf32>) -> tensor<1x4xf32> {
  %scale = nn.constant dense<0.5> : tensor<f32>
  %0 = nn.dequantize_linear %x, %scale : tensor<8x4xf32>
  %1 = nn.matmul %0, %w : tensor<8x4xf32>
  %first = nn.constant dense<[0]> : tensor<1xi64>
  %2 = nn.gather %1, %first : tensor<1x4xf32>
  func.return %2 : tensor<1x4xf32>
}

// -----

// CHECK-LABEL: @keeps_nearly_all(
// CHECK-NEXT: nn.add %x, %y : tensor<8x4xf32>
func.func @keeps_nearly_all(%x: tensor<8x4xf32>, %y: tensor<8x4xf32>) -> tensor<7x4xf32> {
  %0 = nn.add %x, %y : tensor<8x4xf32>
  %one = nn.constant dense<1> : tensor<1xi64>
  %eight = nn.constant dense<8> : tensor<1xi64>
  // expected-remark @+1 {{the new slices would cost about as much as they save}}
  %1 = nn.slice %0, %one, %eight : tensor<7x4xf32>
  func.return %1 : tensor<7x4xf32>
}

// -----

// CHECK-LABEL: @attention_keeps_a_query(
// CHECK: %[[ALL:.*]] = nn.attention %x, %x, %x
// CHECK: %[[REST:.*]] = nn.slice %[[ALL]]
// CHECK-NEXT: nn.tanh %[[REST]]
func.func @attention_keeps_a_query(%x: tensor<1x?x4xf32, ["n"]>) -> tensor<1x?x4xf32> {
  %0 = nn.attention %x, %x, %x {q_num_heads = 2, kv_num_heads = 2} : tensor<1x?x4xf32, ["n"]>
  %1 = nn.tanh %0 : tensor<1x?x4xf32, ["n"]>
  %one = nn.constant dense<1> : tensor<1xi64>
  %end = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %2 = nn.slice %1, %one, %end, %one : tensor<1x?x4xf32>
  func.return %2 : tensor<1x?x4xf32>
}
