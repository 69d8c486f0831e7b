// RUN: planish-opt %s -p 'nn-fit-target{target=opencv}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @earlier_addend(
// CHECK: nn.relu {{.*}} : tensor<1x2x1x1xf32
// CHECK: nn.conv {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.multiply {{.*}} : tensor<1x2x1x1xf32
// CHECK: nn.subtract {{.*}} : tensor<1x2x3x3xf32
func.func @earlier_addend(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x1x1xf32>, %t: tensor<1x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %e = nn.relu %t : tensor<1x2x1x1xf32>
  %c = nn.conv %x, %w : tensor<1x2x3x3xf32>
  %y = nn.add %c, %e : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @residual(
// CHECK: nn.conv {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.add {{.*}} : tensor<1x2x3x3xf32
func.func @residual(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %c = nn.conv %x, %w : tensor<1x2x3x3xf32>
  %y = nn.add %c, %x : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @normalization_of_a_signal(
// CHECK: nn.unsqueeze {{.*}} : tensor<1x2x5x1xf32
// CHECK: nn.instance_normalization {{.*}} : tensor<1x2x5x1xf32
// CHECK: nn.squeeze {{.*}} : tensor<1x2x5xf32
func.func @normalization_of_a_signal(%x: tensor<1x2x5xf32>, %s: tensor<2xf32>) -> tensor<1x2x5xf32> {
  %y = nn.instance_normalization %x, %s, %s : tensor<1x2x5xf32>
  func.return %y : tensor<1x2x5xf32>
}

// -----

// CHECK-LABEL: @bias_of_rank_3(
// CHECK: nn.constant {{.*}} : tensor<2xf32>
// CHECK: nn.add {{.*}} : tensor<2x3x2xf32>
func.func @bias_of_rank_3(%x: tensor<2x3x2xf32>) -> tensor<2x3x2xf32> {
  %w = nn.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %b = nn.constant dense<[[[1.0, 2.0]]]> : tensor<1x1x2xf32>
  %p = nn.matmul %x, %w : tensor<2x3x2xf32>
  %y = nn.add %p, %b : tensor<2x3x2xf32>
  func.return %y : tensor<2x3x2xf32>
}

// -----

// CHECK-LABEL: @groups_in_another_shape(
// CHECK: nn.multiply
// CHECK: nn.subtract
func.func @groups_in_another_shape(%x: tensor<1x2x2x3xf32>, %s: tensor<1xf32>) -> tensor<1x2x6xf32> {
  %grouped = nn.constant dense<[1, 1, 12]> : tensor<3xi64>
  %back = nn.constant dense<[1, 2, 6]> : tensor<3xi64>
  %c = nn.constant dense<[[2.0], [3.0]]> : tensor<2x1xf32>
  %g = nn.reshape %x, %grouped : tensor<1x1x12xf32>
  %n = nn.instance_normalization %g, %s, %s : tensor<1x1x12xf32>
  %r = nn.reshape %n, %back : tensor<1x2x6xf32>
  %m = nn.multiply %r, %c : tensor<1x2x6xf32>
  %y = nn.add %m, %c : tensor<1x2x6xf32>
  func.return %y : tensor<1x2x6xf32>
}

// -----

// CHECK-LABEL: @log_softmax(
// CHECK: nn.reduce_max
// CHECK: nn.reduce_log_sum_exp
func.func @log_softmax(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = nn.log_softmax %x : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @dequantized_difference(
// CHECK: nn.multiply {{.*}}stop_value_propagation
// CHECK: nn.subtract
func.func @dequantized_difference(%a: tensor<3xi8>, %b: tensor<3xi8>) -> tensor<3xf32> {
  %s = nn.constant dense<0.5> : tensor<f32>
  %x = nn.dequantize_linear %a, %s : tensor<3xf32>
  %v = nn.dequantize_linear %b, %s : tensor<3xf32>
  %y = nn.subtract %x, %v : tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// -----

// CHECK-LABEL: @spelled_log_softmax(
// CHECK: nn.negate %l
// CHECK: nn.add %d
func.func @spelled_log_softmax(%d: tensor<3xf32>) -> tensor<3xf32> {
  %e = nn.exp %d : tensor<3xf32>
  %s = nn.reduce_sum %e : tensor<1xf32>
  %l = nn.log %s : tensor<1xf32>
  %y = nn.subtract %d, %l : tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// -----

// An expert may get no token. Rows that the caller gives stay as they are.
// CHECK-LABEL: @chosen_rows(
// CHECK: %[[LONGER:.*]] = nn.concat %rows
// CHECK: nn.matmul %[[LONGER]], %w
// CHECK: %y = nn.slice
// CHECK-NEXT: %all = nn.matmul %x, %w
func.func @chosen_rows(%x: tensor<?x2xf32, ["n"]>, %chosen: tensor<?xi1, ["n"]>) -> (tensor<?x3xf32>, tensor<?x3xf32, ["n"]>) {
  %found = nn.non_zero %chosen : tensor<1x?xi64>
  %zero = nn.constant dense<0> : tensor<i64>
  %places = nn.gather %found, %zero : tensor<?xi64>
  %rows = nn.gather %x, %places : tensor<?x2xf32>
  %w = nn.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %y = nn.matmul %rows, %w : tensor<?x3xf32>
  %all = nn.matmul %x, %w : tensor<?x3xf32, ["n"]>
  func.return %y, %all : tensor<?x3xf32>, tensor<?x3xf32, ["n"]>
}
