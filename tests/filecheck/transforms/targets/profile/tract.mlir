// RUN: planish-opt %s -p 'nn-fit-target{target=tract}' --split-input-file --verify-diagnostics | filecheck %s

// INPUT: %a = [[1, 2]]
// INPUT: %b = [[3, 4, 5]]
// CHECK-LABEL: @sizes_that_agree_only_sometimes(
// CHECK: nn.shape_of {{.*}} : tensor<2xi64
// CHECK: nn.gather {{.*}} : tensor<1xi64
// CHECK: nn.concat {{.*}} : tensor<1xi64
// CHECK: nn.slice {{.*}} : tensor<?x3xf32
// CHECK: nn.concat {{.*}} : tensor<?x5xf32
func.func @sizes_that_agree_only_sometimes(%a: tensor<?x2xf32, ["n"]>, %b: tensor<?x3xf32, ["m"]>) -> tensor<?x5xf32, ["n"]> {
  %y = nn.concat %a, %b {axis = 1} : tensor<?x5xf32, ["n"]>
  func.return %y : tensor<?x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @data_times_a_size(
// CHECK: nn.shape_of {{.*}} : tensor<1xi64
// CHECK: nn.cast {{.*}} : tensor<1xi32
// CHECK: nn.cast {{.*}} : tensor<1xi64
// CHECK: nn.multiply {{.*}} : tensor<?xi64
func.func @data_times_a_size(%x: tensor<?xi64, ["n"]>) -> tensor<?xi64, ["n"]> {
  %s = nn.shape_of %x : tensor<1xi64>
  %y = nn.multiply %x, %s : tensor<?xi64, ["n"]>
  func.return %y : tensor<?xi64, ["n"]>
}

// -----

// A few integers that are no sizes may not fit 32 bits.
// CHECK-LABEL: @data_times_short_data(
// CHECK-NOT: nn.cast
func.func @data_times_short_data(%x: tensor<?x2xi64, ["n", 2]>, %k: tensor<2xi64>) -> (tensor<?x2xi64, ["n", 2]>, tensor<2xi64>) {
  %three = nn.constant dense<3> : tensor<i64>
  %s = nn.add %k, %three : tensor<2xi64>
  %y = nn.multiply %x, %s : tensor<?x2xi64, ["n", 2]>
  %z = nn.floor_mod %s, %three : tensor<2xi64>
  func.return %y, %z : tensor<?x2xi64, ["n", 2]>, tensor<2xi64>
}

// -----

// CHECK-LABEL: @data_times_a_size_in_32_bits(
// CHECK: %y = nn.multiply %x, %narrow
func.func @data_times_a_size_in_32_bits(%x: tensor<?xi32, ["n"]>) -> tensor<?xi32, ["n"]> {
  %s = nn.shape_of %x : tensor<1xi64>
  %narrow = nn.cast %s {to = i32} : tensor<1xi32>
  %y = nn.multiply %x, %narrow : tensor<?xi32, ["n"]>
  func.return %y : tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_of_a_broadcast(
// CHECK: nn.broadcast
// CHECK-NOT: nn.slice
func.func @slice_of_a_broadcast(%x: tensor<1x3xf32>, %like: tensor<?xf32, ["n"]>) -> (tensor<?x3xf32, ["min(2, n)"]>) {
  %s = nn.shape_of %like : tensor<1xi64>
  %c = nn.constant dense<3> : tensor<1xi64>
  %t = nn.concat %s, %c {axis = 0} : tensor<2xi64>
  %b = nn.broadcast %x, %t {mode = "bidirectional"} : tensor<?x3xf32, ["n"]>
  %z = nn.constant dense<0> : tensor<1xi64>
  %o = nn.constant dense<2> : tensor<1xi64>
  %y = nn.slice %b, %z, %o, %z : tensor<?x3xf32, ["min(2, n)"]>
  func.return %y : tensor<?x3xf32, ["min(2, n)"]>
}

// -----

// CHECK-LABEL: @product_of_a_broadcast(
// CHECK: nn.matmul %x, %w : tensor<1x2xf32
// CHECK: nn.broadcast {{.*}} : tensor<4x2xf32
func.func @product_of_a_broadcast(%x: tensor<1x3xf32>, %w: tensor<3x2xf32>) -> tensor<4x2xf32> {
  %t = nn.constant dense<[4, 3]> : tensor<2xi64>
  %b = nn.broadcast %x, %t {mode = "bidirectional"} : tensor<4x3xf32>
  %y = nn.matmul %b, %w : tensor<4x2xf32>
  func.return %y : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @broadcast_states(
// CHECK: nn.broadcast {{.*}} : tensor<1x2x1xf32
// CHECK: nn.concat {{.*}} : tensor<2x2x1xf32
// CHECK: nn.rnn {{.*}} : tensor<3x2x2x1xf32
func.func @broadcast_states(%x: tensor<3x2x2xf32>, %w: tensor<2x1x2xf32>, %r: tensor<2x1x1xf32>, %h: tensor<1x1x1xf32>) -> tensor<3x2x2x1xf32> {
  %t = nn.constant dense<[2, 2, 1]> : tensor<3xi64>
  %b = nn.broadcast %h, %t {mode = "bidirectional"} : tensor<2x2x1xf32>
  %y = nn.rnn %x, %w, %r, none, none, %b {hidden_size = 1, direction = "bidirectional"} : tensor<3x2x2x1xf32>
  func.return %y : tensor<3x2x2x1xf32>
}

// -----

// CHECK-LABEL: @product_of_sizes(
// CHECK: nn.shape_of {{.*}} : tensor<2xi64
// CHECK: nn.gather {{.*}} : tensor<1xi64
// CHECK: nn.multiply {{.*}} : tensor<1xi64
// CHECK: nn.concat {{.*}} : tensor<1xi64
// CHECK-NOT: nn.reduce_prod
func.func @product_of_sizes(%x: tensor<?x3xf32, ["n"]>) -> tensor<1xi64> {
  %s = nn.shape_of %x : tensor<2xi64>
  %y = nn.reduce_prod %s : tensor<1xi64>
  func.return %y : tensor<1xi64>
}

// -----

// CHECK-LABEL: @two_ranges(
// CHECK: nn.subtract
// CHECK: nn.less
func.func @two_ranges(%x: tensor<?xf32, ["n"]>) -> tensor<?x?xi1, ["n", "n"]> {
  %s = nn.size %x : tensor<i64>
  %z = nn.constant dense<0> : tensor<i64>
  %o = nn.constant dense<1> : tensor<i64>
  %r = nn.range %z, %s, %o : tensor<?xi64, ["n"]>
  %a = nn.constant dense<1> : tensor<1xi64>
  %c = nn.unsqueeze %r, %a : tensor<?x1xi64, ["n"]>
  %y = nn.less %r, %c : tensor<?x?xi1, ["n", "n"]>
  func.return %y : tensor<?x?xi1, ["n", "n"]>
}

// -----

// CHECK-LABEL: @flatten_of_two_open_sizes(
// CHECK: nn.reshape
// CHECK-NOT: nn.flatten
func.func @flatten_of_two_open_sizes(%x: tensor<?x?x2xf32, ["n", "m"]>) -> tensor<?x2xf32, ["m*n"]> {
  %y = nn.flatten %x {axis = 2} : tensor<?x2xf32, ["m*n"]>
  func.return %y : tensor<?x2xf32, ["m*n"]>
}

// -----

// A length that only its own branch knows.
func.func @branches_of_other_shapes(%c: tensor<i1>, %a: tensor<2xf32>, %b: tensor<1x3xi64>) -> tensor<1x?xi64> {
  // expected-error @+1 {{needs branches whose results have the same shapes}}
  %y = nn.if %c ({
    %p = nn.non_zero %a : tensor<1x?xi64>
    nn.yield %p
  }, {
    nn.yield %b
  }) : tensor<1x?xi64>
  func.return %y : tensor<1x?xi64>
}
