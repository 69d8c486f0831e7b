// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/no-recurrence.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @rnn(
// CHECK-COUNT-2: nn.matmul
// CHECK: nn.relu
// CHECK: nn.matmul
// CHECK: nn.relu
func.func @rnn(%x: tensor<2x2x3xf32>, %w: tensor<1x2x3xf32>, %r: tensor<1x2x2xf32>, %b: tensor<1x4xf32>) -> (tensor<2x1x2x2xf32>, tensor<1x2x2xf32>) {
  %y, %h = nn.rnn %x, %w, %r, %b {hidden_size = 2, activations = ["Relu"], direction = "reverse"} : tensor<2x1x2x2xf32>, tensor<1x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<2x1x2x2xf32>, tensor<1x2x2xf32>
}

// -----

// CHECK-LABEL: @gru(
// CHECK: nn.sigmoid
// CHECK: nn.tanh
// CHECK: nn.sigmoid
// CHECK: nn.tanh
func.func @gru(%x: tensor<2x2x3xf32>, %w: tensor<1x6x3xf32>, %r: tensor<1x6x2xf32>, %b: tensor<1x12xf32>) -> (tensor<2x1x2x2xf32>, tensor<1x2x2xf32>) {
  %y, %h = nn.gru %x, %w, %r, %b {hidden_size = 2, clip = 2.0 : f32} : tensor<2x1x2x2xf32>, tensor<1x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<2x1x2x2xf32>, tensor<1x2x2xf32>
}

// -----

// CHECK-LABEL: @gru_that_resets_late(
// CHECK-COUNT-2: nn.matmul
// CHECK: nn.sigmoid
// CHECK: nn.tanh
// CHECK: nn.matmul
// CHECK: nn.sigmoid
// CHECK: nn.tanh
func.func @gru_that_resets_late(%x: tensor<2x2x3xf32>, %w: tensor<1x6x3xf32>, %r: tensor<1x6x2xf32>, %b: tensor<1x12xf32>, %s: tensor<1x2x2xf32>) -> (tensor<2x1x2x2xf32>, tensor<1x2x2xf32>) {
  %y, %h = nn.gru %x, %w, %r, %b, none, %s {hidden_size = 2, linear_before_reset = true} : tensor<2x1x2x2xf32>, tensor<1x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<2x1x2x2xf32>, tensor<1x2x2xf32>
}

// -----

// CHECK-LABEL: @lstm(
// CHECK-COUNT-8: nn.tanh
func.func @lstm(%x: tensor<2x2x3xf32>, %w: tensor<2x8x3xf32>, %r: tensor<2x8x2xf32>, %b: tensor<2x16xf32>, %s: tensor<2x2x2xf32>, %p: tensor<2x6xf32>) -> (tensor<2x2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x2x2xf32>) {
  %y, %h, %c = nn.lstm %x, %w, %r, %b, none, %s, %s, %p {hidden_size = 2, direction = "bidirectional"} : tensor<2x2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x2x2xf32> loc(""("y"("h"("c"))))
  func.return %y, %h, %c : tensor<2x2x2x2xf32>, tensor<2x2x2xf32>, tensor<2x2x2xf32>
}

// -----

// CHECK-LABEL: @lstm_with_coupled_gates(
// CHECK-COUNT-2: nn.matmul
// CHECK: nn.sigmoid
// CHECK: nn.tanh
// CHECK: nn.sigmoid
// CHECK: nn.tanh
func.func @lstm_with_coupled_gates(%x: tensor<1x2x3xf32>, %w: tensor<1x8x3xf32>, %r: tensor<1x8x2xf32>, %b: tensor<1x16xf32>) -> (tensor<1x1x2x2xf32>, tensor<1x2x2xf32>) {
  %y, %h = nn.lstm %x, %w, %r, %b {hidden_size = 2, input_forget = true} : tensor<1x1x2x2xf32>, tensor<1x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<1x1x2x2xf32>, tensor<1x2x2xf32>
}

// -----

// INPUT: %n = [1, 2]
// CHECK-LABEL: @lengths(
// CHECK-COUNT-4: nn.tanh
func.func @lengths(%x: tensor<2x2x3xf32>, %w: tensor<2x2x3xf32>, %r: tensor<2x2x2xf32>, %b: tensor<2x4xf32>, %n: tensor<2xi32>) -> (tensor<2x2x2x2xf32>, tensor<2x2x2xf32>) {
  %y, %h = nn.rnn %x, %w, %r, %b, %n {hidden_size = 2, direction = "bidirectional"} : tensor<2x2x2x2xf32>, tensor<2x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<2x2x2x2xf32>, tensor<2x2x2xf32>
}

// -----

func.func @open_length(%x: tensor<?x2x3xf32, ["t"]>, %w: tensor<1x2x3xf32>, %r: tensor<1x2x2xf32>, %b: tensor<1x4xf32>) -> (tensor<?x1x2x2xf32, ["t"]>, tensor<1x2x2xf32>) {
  // expected-error @+1 {{has no fixed size}}
  %y, %h = nn.rnn %x, %w, %r, %b {hidden_size = 2} : tensor<?x1x2x2xf32, ["t"]>, tensor<1x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<?x1x2x2xf32, ["t"]>, tensor<1x2x2xf32>
}

// -----

func.func @too_long(%x: tensor<1025x2x3xf32>, %w: tensor<1x2x3xf32>, %r: tensor<1x2x2xf32>, %b: tensor<1x4xf32>) -> (tensor<1025x1x2x2xf32>, tensor<1x2x2xf32>) {
  // expected-error @+1 {{it has 1025 steps, and 1 to 1024 can be unrolled}}
  %y, %h = nn.rnn %x, %w, %r, %b {hidden_size = 2} : tensor<1025x1x2x2xf32>, tensor<1x2x2xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<1025x1x2x2xf32>, tensor<1x2x2xf32>
}
