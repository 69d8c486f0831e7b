// RUN: planish-opt %s -p nn-pipeline --split-input-file | filecheck %s

// Initial states of zero are the default, but tract needs them.
// CHECK-LABEL: @limit_that_was_kept(
// CHECK: nn.rnn %x, %w, %r, none, none, %
builtin.module attributes {nn.opsets = {ai.onnx = 17}} {
  func.func @limit_that_was_kept(%x: tensor<3x1x2xf32>, %w: tensor<1x1x2xf32>, %r: tensor<1x1x1xf32>) -> tensor<3x1x1x1xf32> {
    %zeros = nn.constant dense<0.0> : tensor<1x1x1xf32>
    %y = nn.rnn %x, %w, %r, none, none, %zeros {hidden_size = 1} : tensor<3x1x1x1xf32>
    func.return %y : tensor<3x1x1x1xf32>
  }
}

// -----

// CHECK-LABEL: @limit_that_was_broken(
// CHECK-NEXT: nn.rnn %x, %w, %r {
builtin.module attributes {nn.opsets = {ai.onnx = 17}} {
  func.func @limit_that_was_broken(%x: tensor<3x1x2xf32>, %w: tensor<1x1x2xf32>, %r: tensor<1x1x1xf32>) -> tensor<3x1x1x1xf32> {
    %y = nn.rnn %x, %w, %r {hidden_size = 1} : tensor<3x1x1x1xf32>
    func.return %y : tensor<3x1x1x1xf32>
  }
}

// -----

// tract has no Det, so this model never ran there.
// CHECK-LABEL: @runtime_that_is_ruled_out(
// CHECK-NEXT: nn.rnn %x, %w, %r {
builtin.module attributes {nn.opsets = {ai.onnx = 17}} {
  func.func @runtime_that_is_ruled_out(%x: tensor<3x1x2xf32>, %w: tensor<1x1x2xf32>, %r: tensor<1x1x1xf32>) -> tensor<3x1xf32> {
    // NOT-INTERPRETED: Det is opaque
    %zeros = nn.constant dense<0.0> : tensor<1x1x1xf32>
    %h = nn.rnn %x, %w, %r, none, none, %zeros {hidden_size = 1} : tensor<3x1x1x1xf32>
    %y = nn.opaque %h {op_type = "Det", version = 11} : tensor<3x1xf32>
    func.return %y : tensor<3x1xf32>
  }
}
