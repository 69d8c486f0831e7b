// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/rank-3.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @axes_that_broadcast_alike(
// CHECK: nn.reshape {{.*}} : tensor<6x6xf32
// CHECK: nn.reshape {{.*}} : tensor<1x6xf32
// CHECK: nn.add {{.*}} : tensor<6x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @axes_that_broadcast_alike(%x: tensor<2x3x2x3xf32>, %b: tensor<2x3xf32>) -> tensor<2x3x2x3xf32> {
  %y = nn.add %x, %b : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @open_sizes(
// CHECK-COUNT-2: nn.reshape
// CHECK: nn.add
// CHECK: nn.reshape
func.func @open_sizes(%x: tensor<?x?x2x3xf32, ["n", "m"]>, %b: tensor<2x3xf32>) -> tensor<?x?x2x3xf32, ["n", "m"]> {
  %y = nn.add %x, %b : tensor<?x?x2x3xf32, ["n", "m"]>
  func.return %y : tensor<?x?x2x3xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @axes_that_alternate(
// CHECK: nn.reshape {{.*}} : tensor<1x9xf32
// CHECK: nn.broadcast {{.*}} : tensor<2x9xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x1x3xf32
// CHECK: nn.reshape {{.*}} : tensor<6x1x3xf32
// CHECK: nn.broadcast {{.*}} : tensor<6x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<36xf32
// CHECK: nn.reshape {{.*}} : tensor<36xf32
// CHECK: nn.add {{.*}} : tensor<36xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @axes_that_alternate(%x: tensor<2x3x2x3xf32>, %b: tensor<3x1x3xf32>) -> tensor<2x3x2x3xf32> {
  %y = nn.add %x, %b : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @batched_product(
// CHECK: nn.reshape {{.*}} : tensor<6x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<6x3x4xf32
// CHECK: nn.matmul {{.*}} : tensor<6x2x4xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x4xf32
func.func @batched_product(%x: tensor<2x3x2x3xf32>, %b: tensor<2x3x3x4xf32>) -> tensor<2x3x2x4xf32> {
  %y = nn.matmul %x, %b : tensor<2x3x2x4xf32>
  func.return %y : tensor<2x3x2x4xf32>
}

// -----

func.func @product_with_a_vector(%x: tensor<2x3x2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3x2xf32> {
  // expected-error @+1 {{takes rank 3 at most}}
  %y = nn.matmul %x, %b : tensor<2x3x2xf32>
  func.return %y : tensor<2x3x2xf32>
}

// -----

// CHECK-LABEL: @broadcast(
// CHECK: nn.reshape {{.*}} : tensor<6x1xf32
// CHECK: nn.broadcast {{.*}} : tensor<6x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @broadcast(%x: tensor<2x3x1x1xf32>) -> tensor<2x3x2x3xf32> {
  %s = nn.constant dense<[2, 3, 2, 3]> : tensor<4xi64>
  %y = nn.broadcast %x, %s {mode = "bidirectional"} : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @broadcast_that_alternates(
// CHECK: nn.reshape {{.*}} : tensor<2x1x2xf32
// CHECK: nn.broadcast {{.*}} : tensor<2x3x2xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x1xf32
// CHECK: nn.reshape {{.*}} : tensor<12x1xf32
// CHECK: nn.broadcast {{.*}} : tensor<12x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @broadcast_that_alternates(%x: tensor<2x1x2x1xf32>) -> tensor<2x3x2x3xf32> {
  %s = nn.constant dense<[2, 3, 2, 3]> : tensor<4xi64>
  %y = nn.broadcast %x, %s {mode = "bidirectional"} : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @transpose_of_neighbours(
// CHECK: nn.reshape {{.*}} : tensor<6x6xf32
// CHECK: nn.transpose {{.*}} : tensor<6x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x1x2x3xf32
func.func @transpose_of_neighbours(%x: tensor<2x1x3x2x3xf32>) -> tensor<2x3x1x2x3xf32> {
  %y = nn.transpose %x {perm = array<i64: 3, 4, 1, 0, 2>} : tensor<2x3x1x2x3xf32>
  func.return %y : tensor<2x3x1x2x3xf32>
}

// -----

// CHECK-LABEL: @transpose_of_windows(
// CHECK: nn.reshape {{.*}} : tensor<2x3x6xf32
// CHECK: nn.transpose {{.*}} : tensor<3x2x6xf32
// CHECK: nn.reshape {{.*}} : tensor<3x2x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<6x2x3xf32
// CHECK: nn.transpose {{.*}} : tensor<6x3x2xf32
// CHECK: nn.reshape {{.*}} : tensor<3x2x3x2xf32
func.func @transpose_of_windows(%x: tensor<2x3x2x3xf32>) -> tensor<3x2x3x2xf32> {
  %y = nn.transpose %x {perm = array<i64: 1, 0, 3, 2>} : tensor<3x2x3x2xf32>
  func.return %y : tensor<3x2x3x2xf32>
}

// -----

// CHECK-LABEL: @transpose_of_inner_axes(
// CHECK: nn.reshape {{.*}} : tensor<2x3x6xf32
// CHECK: nn.transpose {{.*}} : tensor<2x6x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x2x3x3xf32
// CHECK: nn.reshape {{.*}} : tensor<4x3x3xf32
// CHECK: nn.transpose {{.*}} : tensor<4x3x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x2x3x3xf32
func.func @transpose_of_inner_axes(%x: tensor<2x3x2x3xf32>) -> tensor<2x2x3x3xf32> {
  %y = nn.transpose %x {perm = array<i64: 0, 2, 1, 3>} : tensor<2x2x3x3xf32>
  func.return %y : tensor<2x2x3x3xf32>
}

// -----

// CHECK-LABEL: @concat(
// CHECK: nn.reshape {{.*}} : tensor<6x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<6x1x3xf32
// CHECK: nn.concat {{.*}} : tensor<6x3x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x3x3xf32
func.func @concat(%x: tensor<2x3x2x3xf32>, %b: tensor<2x3x1x3xf32>) -> tensor<2x3x3x3xf32> {
  %y = nn.concat %x, %b {axis = 2} : tensor<2x3x3x3xf32>
  func.return %y : tensor<2x3x3x3xf32>
}

// -----

// CHECK-LABEL: @split(
// CHECK: nn.reshape {{.*}} : tensor<6x2x3xf32
// CHECK: nn.split {{.*}} : tensor<6x1x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x1x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x1x3xf32
func.func @split(%x: tensor<2x3x2x3xf32>) -> (tensor<2x3x1x3xf32>, tensor<2x3x1x3xf32>) {
  %y, %z = nn.split %x {axis = 2} : tensor<2x3x1x3xf32>, tensor<2x3x1x3xf32> loc(""("y"("z")))
  func.return %y, %z : tensor<2x3x1x3xf32>, tensor<2x3x1x3xf32>
}

// -----

// CHECK-LABEL: @gather(
// CHECK: nn.reshape {{.*}} : tensor<2x3x6xf32
// CHECK: nn.gather {{.*}} : tensor<2x2x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x2x1x2x3xf32
func.func @gather(%x: tensor<2x3x2x3xf32>) -> tensor<2x2x1x2x3xf32> {
  %i = nn.constant dense<[[2], [0]]> : tensor<2x1xi64>
  %y = nn.gather %x, %i {axis = 1} : tensor<2x2x1x2x3xf32>
  func.return %y : tensor<2x2x1x2x3xf32>
}

// -----

// CHECK-LABEL: @softmax(
// CHECK: nn.reshape {{.*}} : tensor<2x3x6xf32
// CHECK: nn.softmax {{.*}} : tensor<2x3x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @softmax(%x: tensor<2x3x2x3xf32>) -> tensor<2x3x2x3xf32> {
  %y = nn.softmax %x {axis = 1} : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @running_sum(
// CHECK: nn.reshape {{.*}} : tensor<12x3xf32
// CHECK: nn.cum_sum {{.*}} : tensor<12x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @running_sum(%x: tensor<2x3x2x3xf32>) -> tensor<2x3x2x3xf32> {
  %a = nn.constant dense<-1> : tensor<i64>
  %y = nn.cum_sum %x, %a : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

func.func @gather_elements_of_a_part(%x: tensor<2x3x2x3xf32>) -> tensor<1x1x2x1xf32> {
  %i = nn.constant dense<[[[[2], [0]]]]> : tensor<1x1x2x1xi64>
  // expected-error @+1 {{takes rank 3 at most}}
  %y = nn.gather_elements %x, %i {axis = 3} : tensor<1x1x2x1xf32>
  func.return %y : tensor<1x1x2x1xf32>
}

// -----

// CHECK-LABEL: @slice(
// CHECK: nn.reshape {{.*}} : tensor<12x3xf32
// CHECK: nn.slice {{.*}} : tensor<12x2xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x2xf32
func.func @slice(%x: tensor<2x3x2x3xf32>) -> tensor<2x3x2x2xf32> {
  %s = nn.constant dense<1> : tensor<1xi64>
  %e = nn.constant dense<3> : tensor<1xi64>
  %a = nn.constant dense<3> : tensor<1xi64>
  %y = nn.slice %x, %s, %e, %a : tensor<2x3x2x2xf32>
  func.return %y : tensor<2x3x2x2xf32>
}

// -----

// CHECK-LABEL: @pad_of_two_axes(
// CHECK: nn.reshape {{.*}} : tensor<2x3x6xf32
// CHECK: nn.pad {{.*}} : tensor<2x4x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x4x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<16x3xf32
// CHECK: nn.pad {{.*}} : tensor<16x5xf32
// CHECK: nn.reshape {{.*}} : tensor<2x4x2x5xf32
func.func @pad_of_two_axes(%x: tensor<2x3x2x3xf32>) -> tensor<2x4x2x5xf32> {
  %p = nn.constant dense<[0, 1, 0, 0, 0, 0, 0, 2]> : tensor<8xi64>
  %y = nn.pad %x, %p : tensor<2x4x2x5xf32>
  func.return %y : tensor<2x4x2x5xf32>
}

// -----

// CHECK-LABEL: @tile(
// CHECK: nn.reshape {{.*}} : tensor<6x2x3xf32
// CHECK: nn.tile {{.*}} : tensor<6x4x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x4x3xf32
func.func @tile(%x: tensor<2x3x2x3xf32>) -> tensor<2x3x4x3xf32> {
  %r = nn.constant dense<[1, 1, 2, 1]> : tensor<4xi64>
  %y = nn.tile %x, %r : tensor<2x3x4x3xf32>
  func.return %y : tensor<2x3x4x3xf32>
}

// -----

// CHECK-LABEL: @sum_of_neighbours(
// CHECK: nn.reshape {{.*}} : tensor<2x6x3xf32
// CHECK: nn.reduce_sum {{.*}} : tensor<2x1x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x1x1x3xf32
func.func @sum_of_neighbours(%x: tensor<2x3x2x3xf32>) -> tensor<2x1x1x3xf32> {
  %a = nn.constant dense<[1, 2]> : tensor<2xi64>
  %y = nn.reduce_sum %x, %a : tensor<2x1x1x3xf32>
  func.return %y : tensor<2x1x1x3xf32>
}

// -----

// CHECK-LABEL: @sum_of_axes_apart(
// CHECK: nn.reshape {{.*}} : tensor<12x3xf32
// CHECK: nn.reduce_sum {{.*}} : tensor<12xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2xf32
// CHECK: nn.reduce_sum {{.*}} : tensor<2x2xf32
func.func @sum_of_axes_apart(%x: tensor<2x3x2x3xf32>) -> tensor<2x2xf32> {
  %a = nn.constant dense<[1, 3]> : tensor<2xi64>
  %y = nn.reduce_sum %x, %a {keepdims = false} : tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @layer_normalization(
// CHECK: nn.reshape {{.*}} : tensor<12x3xf32
// CHECK: nn.layer_normalization {{.*}} : tensor<12x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @layer_normalization(%x: tensor<2x3x2x3xf32>, %s: tensor<3xf32>) -> tensor<2x3x2x3xf32> {
  %y = nn.layer_normalization %x, %s : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @instance_normalization(
// CHECK: nn.reshape {{.*}} : tensor<2x3x6xf32
// CHECK: nn.instance_normalization {{.*}} : tensor<2x3x6xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @instance_normalization(%x: tensor<2x3x2x3xf32>, %s: tensor<3xf32>) -> tensor<2x3x2x3xf32> {
  %y = nn.instance_normalization %x, %s, %s : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @dequantize(
// CHECK: nn.reshape {{.*}} : tensor<6x2x3xi8
// CHECK: nn.dequantize_linear {{.*}} : tensor<6x2x3xf32
// CHECK: nn.reshape {{.*}} : tensor<2x3x2x3xf32
func.func @dequantize(%x: tensor<2x3x2x3xi8>, %s: tensor<2xf32>) -> tensor<2x3x2x3xf32> {
  %y = nn.dequantize_linear %x, %s {axis = 2} : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}
