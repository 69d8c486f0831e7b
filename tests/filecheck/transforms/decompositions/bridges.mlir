// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/narrow.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @reshapes_between_two_ops(
// CHECK: nn.transpose {{.*}} : tensor<6x6xf32
// CHECK: nn.reshape {{.*}} : tensor<1x6xf32
// CHECK: nn.add {{.*}} : tensor<6x6xf32
// CHECK: nn.reshape {{.*}} : tensor<36xf32
func.func @reshapes_between_two_ops(%x: tensor<6x6xf32>, %b: tensor<2x3xf32>) -> tensor<36xf32> {
  %s = nn.constant dense<[2, 3, 2, 3]> : tensor<4xi64>
  %a = nn.reshape %x, %s : tensor<2x3x2x3xf32>
  %t = nn.transpose %a {perm = array<i64: 2, 3, 0, 1>} : tensor<2x3x2x3xf32>
  %r = nn.add %t, %b : tensor<2x3x2x3xf32>
  %f = nn.constant dense<36> : tensor<1xi64>
  %y = nn.reshape %r, %f : tensor<36xf32>
  func.return %y : tensor<36xf32>
}

// -----

// CHECK-LABEL: @sizes_of_a_high_rank(
// CHECK: nn.reshape {{.*}} : tensor<?xf32
// CHECK: nn.relu {{.*}} : tensor<?xf32
// CHECK: nn.reshape {{.*}} : tensor<?x12xf32
func.func @sizes_of_a_high_rank(%x: tensor<?x12xf32, ["n"]>) -> tensor<?x12xf32, ["n"]> {
  %s = nn.constant dense<[0, 2, 2, 3]> : tensor<4xi64>
  %a = nn.reshape %x, %s : tensor<?x2x2x3xf32, ["n"]>
  %r = nn.relu %a : tensor<?x2x2x3xf32, ["n"]>
  %n = nn.shape_of %r {end = 1} : tensor<1xi64>
  %f = nn.constant dense<12> : tensor<1xi64>
  %t = nn.concat %n, %f {axis = 0} : tensor<2xi64>
  %y = nn.reshape %r, %t : tensor<?x12xf32, ["n"]>
  func.return %y : tensor<?x12xf32, ["n"]>
}

// -----

func.func @high_rank_result(%x: tensor<6x6xf32>) -> tensor<2x3x2x3xf32> {
  %s = nn.constant dense<[2, 3, 2, 3]> : tensor<4xi64>
  // expected-error @+1 {{allows rank 3 at most}}
  %y = nn.reshape %x, %s : tensor<2x3x2x3xf32>
  func.return %y : tensor<2x3x2x3xf32>
}

// -----

// CHECK-LABEL: @integers_of_a_known_range(
// CHECK: nn.cast {{.*}} : tensor<4xi32
// CHECK: nn.multiply {{.*}} : tensor<4xi32
// CHECK: nn.add {{.*}} : tensor<4xi32
// CHECK: nn.cast {{.*}} : tensor<4xf32
func.func @integers_of_a_known_range(%x: tensor<4xi1>) -> tensor<4xf32> {
  %w = nn.cast %x {to = i64} : tensor<4xi64>
  %c = nn.constant dense<5> : tensor<i64>
  %a = nn.multiply %w, %c : tensor<4xi64>
  %b = nn.add %a, %c : tensor<4xi64>
  %y = nn.cast %b {to = f32} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

func.func @integers_that_may_wrap(%x: tensor<4xi32>) -> tensor<4xf32> {
  %w = nn.cast %x {to = i64} : tensor<4xi64>
  // expected-error @+1 {{may wrap around}}
  %a = nn.multiply %w, %w : tensor<4xi64>
  %y = nn.cast %a {to = f32} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

func.func @constant_that_is_too_large(%x: tensor<4xi32>) -> tensor<4xf32> {
  // expected-error @+1 {{a constant does not fit 32 bits}}
  %w = nn.cast %x {to = i64} : tensor<4xi64>
  %c = nn.constant dense<1099511627776> : tensor<i64>
  %a = nn.minimum %w, %c : tensor<4xi64>
  %y = nn.cast %a {to = f32} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @positions_stay_wide(
// CHECK: nn.arg_max {{.*}} : tensor<1x3xi64
// CHECK: nn.cast {{.*}} : tensor<1x3xi32
// CHECK: nn.add {{.*}} : tensor<1x3xi32
// CHECK: nn.cast {{.*}} : tensor<1x3xf32
func.func @positions_stay_wide(%x: tensor<4x3xf32>) -> tensor<1x3xf32> {
  %w = nn.arg_max %x : tensor<1x3xi64>
  %c = nn.constant dense<1> : tensor<i64>
  %a = nn.add %w, %c : tensor<1x3xi64>
  %y = nn.cast %a {to = f32} : tensor<1x3xf32>
  func.return %y : tensor<1x3xf32>
}
