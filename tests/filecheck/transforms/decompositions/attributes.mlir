// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/attributes.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @softmax_of_an_inner_axis(
// CHECK: nn.transpose {{.*}} : tensor<2x4x3xf32
// CHECK: nn.softmax {{.*}} : tensor<2x4x3xf32
// CHECK: nn.transpose {{.*}} : tensor<2x3x4xf32
func.func @softmax_of_an_inner_axis(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.softmax %x {axis = 1} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @last_axis_by_its_number(
// CHECK: nn.softmax {{.*}} : tensor<2x3x4xf32
// CHECK-NOT: nn.transpose
func.func @last_axis_by_its_number(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.softmax %x {axis = 2} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @top_k(
// CHECK: nn.transpose {{.*}} : tensor<4x3xf32
// CHECK: nn.top_k {{.*}} : tensor<4x2xf32
// CHECK: nn.transpose {{.*}} : tensor<2x4xf32
// CHECK: nn.transpose {{.*}} : tensor<2x4xi64
func.func @top_k(%x: tensor<3x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xi64>) {
  %k = nn.constant dense<2> : tensor<1xi64>
  %y, %i = nn.top_k %x, %k {axis = 0} : tensor<2x4xf32>, tensor<2x4xi64> loc(""("y"("i")))
  func.return %y, %i : tensor<2x4xf32>, tensor<2x4xi64>
}

// -----

// CHECK-LABEL: @dropped_axis(
// CHECK: nn.reduce_sum {{.*}} : tensor<2x1xf32
// CHECK: nn.reshape {{.*}} : tensor<2xf32
func.func @dropped_axis(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %a = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_sum %x, %a {keepdims = false} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @negative_padding(
// CHECK: nn.slice {{.*}} : tensor<3x2xf32
// CHECK: nn.pad {{.*}} : tensor<3x3xf32
func.func @negative_padding(%x: tensor<4x4xf32>) -> tensor<3x3xf32> {
  %p = nn.constant dense<[-1, 1, 0, -2]> : tensor<4xi64>
  %y = nn.pad %x, %p : tensor<3x3xf32>
  func.return %y : tensor<3x3xf32>
}

// -----

func.func @computed_padding(%x: tensor<4xf32>, %p: tensor<2xi64>) -> tensor<?xf32> {
  // expected-error @+1 {{needs a constant 'pads'}}
  %y = nn.pad %x, %p : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @steps(
// CHECK: nn.gather
// CHECK: nn.range
// CHECK-COUNT-3: nn.gather
// CHECK-NOT: nn.slice
func.func @steps(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %s = nn.constant dense<[-1, 1]> : tensor<2xi64>
  %e = nn.constant dense<[-9223372036854775808, 6]> : tensor<2xi64>
  %a = nn.constant dense<[0, 1]> : tensor<2xi64>
  %t = nn.constant dense<[-1, 2]> : tensor<2xi64>
  %y = nn.slice %x, %s, %e, %a, %t : tensor<?x3xf32, ["n"]>
  func.return %y : tensor<?x3xf32, ["n"]>
}

// -----

func.func @steps_of_an_unknown_count(%x: tensor<6xf32>, %e: tensor<1xi64>) -> tensor<?xf32> {
  %s = nn.constant dense<0> : tensor<1xi64>
  %a = nn.constant dense<0> : tensor<1xi64>
  %t = nn.constant dense<2> : tensor<1xi64>
  // expected-error @+1 {{allows steps 1}}
  %y = nn.slice %x, %s, %e, %a, %t : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

func.func @steps_along_an_unnamed_size(%x: tensor<6xf32>) -> tensor<?xf32> {
  %c = nn.cast %x {to = i1} : tensor<6xi1>
  %k = nn.compress %x, %c : tensor<?xf32>
  %s = nn.constant dense<-5> : tensor<1xi64>
  %e = nn.constant dense<4> : tensor<1xi64>
  %a = nn.constant dense<0> : tensor<1xi64>
  %t = nn.constant dense<2> : tensor<1xi64>
  // expected-error @+1 {{it steps along an axis that has no fixed size}}
  %y = nn.slice %k, %s, %e, %a, %t : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @boolean_mask(
// CHECK: nn.where {{.*}} : tensor<3x3xf32
// CHECK: nn.attention {{.*}} : tensor<1x2x3x4xf32
func.func @boolean_mask(%x: tensor<1x2x3x4xf32>, %m: tensor<3x3xi1>) -> tensor<1x2x3x4xf32> {
  %y = nn.attention %x, %x, %x, %m : tensor<1x2x3x4xf32>
  func.return %y : tensor<1x2x3x4xf32>
}

// -----

// CHECK-LABEL: @broadcast_operand(
// CHECK: nn.broadcast {{.*}} : tensor<2x3xf32
// CHECK: nn.add {{.*}} : tensor<2x3xf32
func.func @broadcast_operand(%x: tensor<2x3xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = nn.add %x, %b : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @no_initial_states(
// CHECK: nn.broadcast
// CHECK: nn.lstm
func.func @no_initial_states(%x: tensor<3x?x2xf32, ["n"]>, %w: tensor<1x4x2xf32>, %r: tensor<1x4x1xf32>) -> tensor<3x1x?x1xf32, ["n"]> {
  %y = nn.lstm %x, %w, %r {hidden_size = 1} : tensor<3x1x?x1xf32, ["n"]>
  func.return %y : tensor<3x1x?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @both_directions(
// CHECK-COUNT-2: nn.rnn
// CHECK-COUNT-2: nn.concat
func.func @both_directions(%x: tensor<3x1x2xf32>, %w: tensor<2x1x2xf32>, %r: tensor<2x1x1xf32>) -> (tensor<3x2x1x1xf32>, tensor<2x1x1xf32>) {
  %y, %h = nn.rnn %x, %w, %r {hidden_size = 1, direction = "bidirectional"} : tensor<3x2x1x1xf32>, tensor<2x1x1xf32> loc(""("y"("h")))
  func.return %y, %h : tensor<3x2x1x1xf32>, tensor<2x1x1xf32>
}
