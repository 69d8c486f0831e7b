// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @scan(
// CHECK: scf.while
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
// CHECK: scf.while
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
// CHECK: scf.while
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
// CHECK: scf.while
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

// ORDINARY-INPUTS: the order of the terms decides an overflow
// CHECK-LABEL: @recurrent(
// CHECK: scf.while
// CHECK: linalg.matmul
func.func @recurrent(%x: tensor<?x2x3xf32>, %w: tensor<2x8x3xf32>, %r: tensor<2x8x2xf32>, %h: tensor<2x2x2xf32>) -> (tensor<?x2x2x2xf32>, tensor<2x2x2xf32>) {
  %y, %last = nn.lstm %x, %w, %r, none, none, %h {hidden_size = 2, direction = "bidirectional"} : tensor<?x2x2x2xf32>, tensor<2x2x2xf32>
  func.return %y, %last : tensor<?x2x2x2xf32>, tensor<2x2x2xf32>
}

// -----

// ORDINARY-INPUTS: the order of the terms decides an overflow
// INPUT: %lengths = [11, 9, 0]
// CHECK-LABEL: @several_steps_in_a_trip(
// CHECK: scf.{{for|while}}
// CHECK-COUNT-8: linalg.matmul
// CHECK: scf.yield
func.func @several_steps_in_a_trip(%x: tensor<11x3x1xf32>, %w: tensor<1x2x1xf32>, %r: tensor<1x2x2xf32>, %lengths: tensor<3xi32>) -> (tensor<11x1x3x2xf32>, tensor<1x3x2xf32>) {
  %y, %last = nn.rnn %x, %w, %r, none, %lengths {hidden_size = 2, direction = "reverse"} : tensor<11x1x3x2xf32>, tensor<1x3x2xf32>
  func.return %y, %last : tensor<11x1x3x2xf32>, tensor<1x3x2xf32>
}

// -----

// CHECK-LABEL: @swap(
// CHECK: scf.for
// CHECK: linalg.copy
func.func @swap(%n: tensor<i64>, %a: tensor<2xf32>, %b: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %c, %d = nn.loop %n, none, %a, %b ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %p: tensor<2xf32>, %q: tensor<2xf32>):
    nn.yield %going, %q, %p
  }) : tensor<2xf32>, tensor<2xf32>
  func.return %c, %d : tensor<2xf32>, tensor<2xf32>
}
