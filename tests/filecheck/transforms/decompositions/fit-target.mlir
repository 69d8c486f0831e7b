// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/format-1.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @several_steps(
// CHECK: nn.reduce_max
// CHECK: nn.multiply
// CHECK-NEXT: nn.add
// CHECK-NEXT: nn.exp
// CHECK: nn.reduce_sum
// CHECK: nn.power
// CHECK-NEXT: %y = nn.multiply
func.func @several_steps(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = nn.softmax %x : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// An exact way may end at a discontinuous op.
// CHECK-LABEL: @exact_before_step(
// CHECK: nn.multiply
// CHECK-NEXT: nn.add
// CHECK-NEXT: nn.floor
func.func @exact_before_step(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %d = nn.subtract %a, %b : tensor<4xf32>
  %y = nn.floor %d : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

func.func @rounding_before_step(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{Div 'q': the profile has no Div; every way through other ops may round differently, and the result reaches nn.floor 'y'}}
  %q = nn.divide %a, %b : tensor<4xf32>
  %y = nn.floor %q : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

func.func @no_way(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{Tan 'y': the profile has no Tan; it could be built with Sin and Cos}}
  %y = nn.tan %x : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// Ops on constants need no support.
// CHECK-LABEL: @constants_fold(
// CHECK-NOT: nn.sqrt
// CHECK: %y = nn.add
func.func @constants_fold(%x: tensor<2x2x3xf32>) -> tensor<2x2x3xf32> {
  %c = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = nn.batch_normalization %x, %c, %c, %c, %c : tensor<2x2x3xf32>
  func.return %y : tensor<2x2x3xf32>
}

// -----

func.func @phase(%x: tensor<1x8xf32>, %w: tensor<4xf32>) -> tensor<1x3x3x2xf32> {
  %step = nn.constant dense<2> : tensor<i64>
  // expected-error @+1 {{stft-to-conv declined: the model takes its phase}}
  %s = nn.stft %x, %step, %w : tensor<1x3x3x2xf32>
  %y = nn.atan %s : tensor<1x3x3x2xf32>
  func.return %y : tensor<1x3x3x2xf32>
}

// -----

func.func @only_an_approximation(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{it only approximates; allow that with {enable=approximate-erf}}}
  %y = nn.erf %x : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

func.func @pinned_constant() -> tensor<2xf32> {
  %c = nn.constant dense<1.0> : tensor<2xf32>
  // expected-error @+1 {{fold-refused-rounded-op declined: it is marked stop_value_propagation}}
  %y = nn.atan %c {stop_value_propagation} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

func.func @huge_constant() -> tensor<100000000xf32> {
  %c = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %n = nn.constant dense<50000000> : tensor<1xi64>
  // expected-error @+1 {{fold-refused-op declined: its result takes 400000000 bytes}}
  %y = nn.tile %c, %n : tensor<100000000xf32>
  func.return %y : tensor<100000000xf32>
}

// -----

func.func @unknown_rank(%x: tensor<2xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{reshaping-to-reshape declined: a rank is not known}}
  %u = nn.opaque %x {op_type = "Custom", domain = "com.example"} : tensor<*xf32>
  %y = nn.transpose %u : tensor<*xf32>
  %z = nn.squeeze %y : tensor<*xf32>
  func.return %z : tensor<*xf32>
}
