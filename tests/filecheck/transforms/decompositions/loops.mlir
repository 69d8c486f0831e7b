// RUN: planish-opt %s -p 'nn-decompose{enable=recurrent-to-loop,scan-to-loop,carry-stacked-results}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @scan(
// CHECK: nn.loop
func.func @scan(%s: tensor<?x2xf32, ["n"]>, %x: tensor<?x3x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2x3xf32>) {
  %last, %all = nn.scan %s, %x {num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1]} ({
  ^bb0(%sum: tensor<?x2xf32, ["n"]>, %item: tensor<?x2xf32, ["n"]>):
    %next = nn.add %sum, %item : tensor<?x2xf32, ["n"]>
    nn.yield %next, %sum
  }) : tensor<?x2xf32, ["n"]>, tensor<?x2x3xf32>
  func.return %last, %all : tensor<?x2xf32, ["n"]>, tensor<?x2x3xf32>
}

// -----

// CHECK-LABEL: @counted(
// CHECK: nn.scatter_nd
func.func @counted(%n: tensor<i64>, %x: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x?x2xf32>) {
  %yes = nn.constant dense<true> : tensor<i1>
  %two = nn.constant dense<2> : tensor<i64>
  %last, %all = nn.loop %n, %yes, %x ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %state: tensor<?x2xf32, ["n"]>):
    %again = nn.identity %going : tensor<i1>
    %next = nn.negate %state : tensor<?x2xf32, ["n"]>
    %item = nn.abs %next : tensor<?x2xf32, ["n"]>
    nn.yield %again, %next, %item
  }) : tensor<?x2xf32, ["n"]>, tensor<?x?x2xf32>
  func.return %last, %all : tensor<?x2xf32, ["n"]>, tensor<?x?x2xf32>
}

// -----

// CHECK-LABEL: @stops_early(
// CHECK: nn.scatter_nd
func.func @stops_early(%n: tensor<i64>, %x: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?xi64>) {
  %yes = nn.constant dense<true> : tensor<i1>
  %two = nn.constant dense<2> : tensor<i64>
  %last, %all = nn.loop %n, %yes, %x ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %state: tensor<?x2xf32, ["n"]>):
    %again = nn.less %trip, %two : tensor<i1>
    %next = nn.negate %state : tensor<?x2xf32, ["n"]>
    %item = nn.add %trip, %two : tensor<i64>
    nn.yield %again, %next, %item
  }) : tensor<?x2xf32, ["n"]>, tensor<?xi64>
  func.return %last, %all : tensor<?x2xf32, ["n"]>, tensor<?xi64>
}

// -----

// CHECK-LABEL: @measured(
// CHECK: nn.shape_of
func.func @measured(%n: tensor<i64>, %x: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2x?xi64>) {
  %yes = nn.constant dense<true> : tensor<i1>
  %two = nn.constant dense<2> : tensor<i64>
  %last, %all = nn.loop %n, %yes, %x ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %state: tensor<?x2xf32, ["n"]>):
    %again = nn.identity %going : tensor<i1>
    %next = nn.negate %state : tensor<?x2xf32, ["n"]>
    %item = nn.non_zero %x : tensor<2x?xi64>
    nn.yield %again, %next, %item
  }) : tensor<?x2xf32, ["n"]>, tensor<?x2x?xi64>
  func.return %last, %all : tensor<?x2xf32, ["n"]>, tensor<?x2x?xi64>
}

// -----

// CHECK-LABEL: @random(
// CHECK: nn.bernoulli
func.func @random(%n: tensor<i64>, %x: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x?x2xf32>) {
  %yes = nn.constant dense<true> : tensor<i1>
  %two = nn.constant dense<2> : tensor<i64>
  // expected-remark @+1 {{it is random}}
  %last, %all = nn.loop %n, %yes, %x ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %state: tensor<?x2xf32, ["n"]>):
    %again = nn.less %trip, %two : tensor<i1>
    %next = nn.negate %state : tensor<?x2xf32, ["n"]>
    %item = nn.bernoulli %x : tensor<?x2xf32, ["n"]>
    nn.yield %again, %next, %item
  }) : tensor<?x2xf32, ["n"]>, tensor<?x?x2xf32>
  func.return %last, %all : tensor<?x2xf32, ["n"]>, tensor<?x?x2xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @recurrent(
// CHECK: nn.loop
// CHECK: nn.sigmoid
func.func @recurrent(%x: tensor<?x2x3xf32>, %w: tensor<2x8x3xf32>, %r: tensor<2x8x2xf32>, %h: tensor<2x2x2xf32>) -> (tensor<?x2x2x2xf32>, tensor<2x2x2xf32>) {
  %y, %last = nn.lstm %x, %w, %r, none, none, %h {hidden_size = 2, direction = "bidirectional"} : tensor<?x2x2x2xf32>, tensor<2x2x2xf32>
  func.return %y, %last : tensor<?x2x2x2xf32>, tensor<2x2x2xf32>
}
