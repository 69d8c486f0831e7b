// RUN: planish-opt %s -p 'nn-fit-target{target=tract}' --split-input-file --verify-diagnostics | filecheck %s

// Both sizes are n // 2, but two ops worked them out.
// CHECK-LABEL: @equal_sizes_of_two_origins(
// CHECK: nn.slice %a
// CHECK: nn.slice %b
// CHECK: nn.concat {{.*}} : tensor<1x2x?xf32
func.func @equal_sizes_of_two_origins(%x: tensor<1x1x?xf32, [1, 1, "n"]>, %v: tensor<1x1x1xf32>, %w: tensor<1x1x1xf32>) -> tensor<1x2x?xf32> {
  %a = nn.conv %x, %v {strides = array<i64: 2>} : tensor<1x1x?xf32>
  %b = nn.conv %x, %w {strides = array<i64: 2>} : tensor<1x1x?xf32>
  %y = nn.concat %a, %b {axis = 1} : tensor<1x2x?xf32>
  func.return %y : tensor<1x2x?xf32>
}

// -----

// CHECK-LABEL: @equal_sizes_of_one_origin(
// CHECK-NOT: nn.slice
func.func @equal_sizes_of_one_origin(%x: tensor<1x1x?xf32, [1, 1, "n"]>, %v: tensor<1x1x1xf32>) -> tensor<1x2x?xf32> {
  %a = nn.conv %x, %v {strides = array<i64: 2>} : tensor<1x1x?xf32>
  %b = nn.relu %a : tensor<1x1x?xf32>
  %y = nn.concat %a, %b {axis = 1} : tensor<1x2x?xf32>
  func.return %y : tensor<1x2x?xf32>
}

// -----

// INPUT: %a = [[[1, 2]]]
// INPUT: %b = [[[3], [4]], [[5], [6]]]
// CHECK-LABEL: @batches_with_two_names(
// CHECK: nn.broadcast %a
// CHECK: nn.broadcast %b
func.func @batches_with_two_names(%a: tensor<?x1x2xf32, ["n", 1, 2]>, %b: tensor<?x2x1xf32, ["m", 2, 1]>) -> tensor<?x1x1xf32> {
  %y = nn.matmul %a, %b : tensor<?x1x1xf32>
  func.return %y : tensor<?x1x1xf32>
}

// -----

// INPUT: %x = [[1, 2], [3, 4], [5, 6]]
// CHECK-LABEL: @volume_that_may_not_divide(
// CHECK: nn.reshape %x
// CHECK: nn.slice
// CHECK: nn.reshape {{.*}}allowzero
func.func @volume_that_may_not_divide(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x3xf32> {
  %s = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %y = nn.reshape %x, %s : tensor<?x3xf32>
  func.return %y : tensor<?x3xf32>
}

// -----

// INPUT: %x = [1, 2, 3, 4, 5, 6]
// INPUT: %like = [1, 2]
// Where m is 0, it copies n.
// CHECK-LABEL: @rest_of_another_size(
// CHECK: nn.minimum
// CHECK: nn.divide
// CHECK: nn.range
// CHECK: nn.slice
func.func @rest_of_another_size(%x: tensor<?xf32, ["n"]>, %like: tensor<?xf32, ["m"]>) -> tensor<?x?xf32> {
  %m = nn.shape_of %like : tensor<1xi64>
  %rest = nn.constant dense<-1> : tensor<1xi64>
  %s = nn.concat %m, %rest {axis = 0} : tensor<2xi64>
  %y = nn.reshape %x, %s : tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// -----

// INPUT: %x = [[1, 2]]
// CHECK-LABEL: @squeeze_of_an_open_axis(
// CHECK: nn.slice %x
// CHECK: nn.squeeze
func.func @squeeze_of_an_open_axis(%x: tensor<?x2xf32, ["n", 2]>) -> tensor<2xf32> {
  %a = nn.constant dense<0> : tensor<1xi64>
  %y = nn.squeeze %x, %a : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// INPUT: %x = [[[1], [2]]]
// INPUT: %h = [[[3], [4]]]
// CHECK-LABEL: @state_with_its_own_batch(
// CHECK: nn.slice %h
func.func @state_with_its_own_batch(%x: tensor<1x?x1xf32, [1, "n", 1]>, %h: tensor<1x?x1xf32, [1, "m", 1]>, %w: tensor<1x1x1xf32>) -> tensor<1x1x?x1xf32> {
  %y = nn.rnn %x, %w, %w, none, none, %h : tensor<1x1x?x1xf32>
  func.return %y : tensor<1x1x?x1xf32>
}

// -----

// CHECK-LABEL: @head_and_tail(
// CHECK: nn.minimum
// CHECK: nn.maximum
func.func @head_and_tail(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32>, tensor<?xf32>) {
  %zero = nn.constant dense<0> : tensor<1xi64>
  %four = nn.constant dense<4> : tensor<1xi64>
  %last = nn.constant dense<-3> : tensor<1xi64>
  %end = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %a = nn.slice %x, %zero, %four : tensor<?xf32>
  %b = nn.slice %x, %last, %end : tensor<?xf32>
  func.return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK-LABEL: @roll(
// CHECK-NOT: nn.minimum
func.func @roll(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32> {
  %zero = nn.constant dense<0> : tensor<1xi64>
  %four = nn.constant dense<4> : tensor<1xi64>
  %end = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %a = nn.slice %x, %zero, %four : tensor<?xf32>
  %b = nn.slice %x, %four, %end : tensor<?xf32>
  %y = nn.concat %b, %a {axis = 0} : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @padded_or_cut_to_four(
// CHECK-NOT: nn.pad
// CHECK: nn.slice
// CHECK-NOT: nn.pad
// CHECK: nn.range
// CHECK-NOT: nn.pad
func.func @padded_or_cut_to_four(%x: tensor<?xf32, ["n"]>) -> (tensor<4xf32>, tensor<?xf32>) {
  %one = nn.constant dense<1> : tensor<1xi64>
  %three = nn.constant dense<3> : tensor<1xi64>
  %n = nn.shape_of %x : tensor<1xi64>
  %rest = nn.subtract %three, %n : tensor<1xi64>
  %p = nn.concat %one, %rest {axis = 0} : tensor<2xi64>
  %y = nn.pad %x, %p : tensor<4xf32>
  %q = nn.concat %one, %n {axis = 0} : tensor<2xi64>
  %z = nn.pad %x, %q {mode = "edge"} : tensor<?xf32>
  func.return %y, %z : tensor<4xf32>, tensor<?xf32>
}

// -----

func.func @padded_by_data(%x: tensor<3xf32>, %p: tensor<2xi64>) -> tensor<?xf32> {
  // expected-error @+1 {{the amounts do not follow from sizes}}
  %y = nn.pad %x, %p : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @size_through_32_bits(
// CHECK-NOT: nn.cast
func.func @size_through_32_bits(%x: tensor<?xf32, ["n"]>, %y: tensor<1xf32>) -> tensor<?xf32> {
  %s = nn.shape_of %x : tensor<1xi64>
  %narrow = nn.cast %s {to = i32} : tensor<1xi32>
  %wide = nn.cast %narrow {to = i64} : tensor<1xi64>
  %z = nn.broadcast %y, %wide : tensor<?xf32>
  func.return %z : tensor<?xf32>
}

// -----

// INPUT: %n = 3
// CHECK-LABEL: @size_that_the_data_decides(
// CHECK: nn.equal
// CHECK: nn.reduce_sum
func.func @size_that_the_data_decides(%n: tensor<i64>) -> tensor<1xf32> {
  %zero = nn.constant dense<0> : tensor<i64>
  %one = nn.constant dense<1> : tensor<i64>
  %r = nn.range %zero, %n, %one : tensor<?xi64>
  %s = nn.shape_of %r : tensor<1xi64>
  %y = nn.cast %s {to = f32} : tensor<1xf32>
  func.return %y : tensor<1xf32>
}

// -----

// CHECK-LABEL: @branches_of_two_lengths(
// CHECK: nn.if
// CHECK: nn.where
// CHECK: nn.range
// CHECK: nn.gather
func.func @branches_of_two_lengths(%c: tensor<i1>, %x: tensor<?xf32, ["n"]>, %past: tensor<?xf32, ["m"]>) -> tensor<?xf32> {
  %y = nn.if %c ({
    %a = nn.concat %past, %x {axis = 0} : tensor<?xf32>
    nn.yield %a
  }, {
    %b = nn.relu %x : tensor<?xf32>
    nn.yield %b
  }) : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// INPUT: %start = [-3]
// INPUT: %end = [9]
// INPUT: %shape = [3, 2]
// CHECK-LABEL: @bounds_and_shape_from_data(
// CHECK-NOT: nn.slice
// CHECK: nn.gather %x
// CHECK: nn.range
// CHECK: nn.range
func.func @bounds_and_shape_from_data(%x: tensor<4xf32>, %start: tensor<1xi64>, %end: tensor<1xi64>, %one: tensor<1xf32>, %shape: tensor<2xi64>) -> (tensor<?xf32>, tensor<?x?xf32>) {
  %y = nn.slice %x, %start, %end : tensor<?xf32>
  %z = nn.broadcast %one, %shape : tensor<?x?xf32>
  func.return %y, %z : tensor<?xf32>, tensor<?x?xf32>
}

// -----

// INPUT: %x = [7, -7, 7, -7, 6]
// INPUT: %m = [3, 3, -3, -3, -3]
// CHECK-LABEL: @remainder_of_any_signs(
// CHECK-NOT: nn.floor_mod
// CHECK: nn.where
func.func @remainder_of_any_signs(%x: tensor<5xi64>, %m: tensor<5xi64>) -> tensor<5xi64> {
  %y = nn.floor_mod %x, %m : tensor<5xi64>
  func.return %y : tensor<5xi64>
}

// -----

// CHECK-LABEL: @size_that_is_compared(
// CHECK-NOT: nn.equal
// CHECK: nn.less
func.func @size_that_is_compared(%x: tensor<?xf32, ["n"]>) -> tensor<1xi1> {
  %one = nn.constant dense<1> : tensor<1xi64>
  %n = nn.shape_of %x : tensor<1xi64>
  %y = nn.equal %n, %one : tensor<1xi1>
  func.return %y : tensor<1xi1>
}
