// RUN: planish-opt %s -p nn-simplify-control-flow --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @decided_by_a_shape
// CHECK-NEXT: %y = nn.negate %x
// CHECK-NEXT: func.return %y, %x
func.func @decided_by_a_shape(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
  %width = nn.shape_of %x {start = 1} : tensor<1xi64>
  %one = nn.constant dense<1> : tensor<1xi64>
  %c = nn.equal %width, %one : tensor<1xi1>
  %y, %z = nn.if %c ({
    %0 = nn.relu %x : tensor<?x4xf32>
    nn.yield %0, %0
  }, {
    %1 = nn.negate %x : tensor<?x4xf32>
    nn.yield %1, %x
  }) : tensor<?x4xf32>, tensor<?x4xf32>
  func.return %y, %z : tensor<?x4xf32>, tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @undecided
// CHECK-NEXT: nn.if %c
func.func @undecided(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.if %c ({
    %0 = nn.constant dense<0.0> : tensor<4xf32>
    nn.yield %0
  }, {
    %1 = nn.constant dense<-0.0> : tensor<4xf32>
    nn.yield %1
  }) : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @common_values
// CHECK-NEXT: %[[TWO:.*]] = nn.constant dense<2.0
// CHECK-NEXT: %[[Z:.*]] = nn.if %c ({
// CHECK-NEXT: nn.relu
// CHECK: nn.yield %{{[0-9]+$}}
// CHECK: func.return %x, %[[TWO]], %[[Z]]
func.func @common_values(%c: tensor<i1>, %x: tensor<4xf32>) -> (tensor<4xf32>, tensor<f32>, tensor<4xf32>) {
  %same, %two, %z = nn.if %c ({
    %1 = nn.relu %x : tensor<4xf32>
    %0 = nn.constant dense<2.0> : tensor<f32>
    nn.yield %x, %0, %1
  }, {
    %2 = nn.constant dense<2.0> : tensor<f32>
    nn.yield %x, %2, %x
  }) : tensor<4xf32>, tensor<f32>, tensor<4xf32>
  func.return %same, %two, %z : tensor<4xf32>, tensor<f32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: @constant_in_both_branches
// CHECK-NEXT: %[[W:.*]] = nn.constant
// CHECK-NEXT: nn.if %c ({
// CHECK-NEXT: nn.add %x, %[[W]]
// CHECK: nn.multiply %x, %[[W]]
func.func @constant_in_both_branches(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %y = nn.if %c ({
    %0 = nn.constant dense<[2.0, 3.0]> : tensor<2xf32>
    %1 = nn.add %x, %0 : tensor<2xf32>
    nn.yield %1
  }, {
    %2 = nn.constant dense<[2.0, 3.0]> : tensor<2xf32>
    %3 = nn.multiply %x, %2 : tensor<2xf32>
    nn.yield %3
  }) : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @negated
// CHECK-NEXT: nn.if %c ({
// CHECK-NEXT: nn.yield %x
// CHECK-NEXT: }, {
// CHECK-NEXT: nn.relu
func.func @negated(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %not = nn.logical_not %c : tensor<i1>
  %y = nn.if %not ({
    %0 = nn.relu %x : tensor<4xf32>
    nn.yield %0
  }, {
    nn.yield %x
  }) : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @never_starts
// CHECK-NEXT: %all = nn.constant dense<> : tensor<0x4xf32>
// CHECK-NEXT: func.return %x, %all
func.func @never_starts(%n: tensor<i64>, %x: tensor<4xf32>) -> (tensor<4xf32>, tensor<0x4xf32>) {
  %no = nn.constant dense<false> : tensor<i1>
  %y, %all = nn.loop %n, %no, %x ({
  ^bb0(%i: tensor<i64>, %c: tensor<i1>, %v: tensor<4xf32>):
    %0 = nn.negate %v : tensor<4xf32>
    nn.yield %c, %0, %0
  }) : tensor<4xf32>, tensor<0x4xf32>
  func.return %y, %all : tensor<4xf32>, tensor<0x4xf32>
}

// -----

// CHECK-LABEL: @empty_stack_of_unknown_shape
// CHECK: nn.loop
func.func @empty_stack_of_unknown_shape(%x: tensor<?xf32>) -> tensor<0x?xf32> {
  %zero = nn.constant dense<0> : tensor<i64>
  // expected-remark @+1 {{runtimes differ on the shape of a stack of nothing}}
  %all = nn.loop %zero ({
  ^bb0(%i: tensor<i64>, %c: tensor<i1>):
    nn.yield %c, %x
  }) : tensor<0x?xf32>
  func.return %all : tensor<0x?xf32>
}

// -----

// CHECK-LABEL: @optional_start
// CHECK: nn.loop
func.func @optional_start(%o: !nn.optional<tensor<4xf32>>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = nn.constant dense<0> : tensor<i64>
  // expected-remark @+1 {{an optional value would stand for a plain one}}
  %y = nn.loop %zero, none, %o ({
  ^bb0(%i: tensor<i64>, %c: tensor<i1>, %v: !nn.optional<tensor<4xf32>>):
    nn.yield %c, %x
  }) : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @one_trip
// CHECK-NEXT: %y = nn.negate %x
// CHECK: %all = nn.unsqueeze
// CHECK-NOT: nn.loop
func.func @one_trip(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<1x4xf32>) {
  %one = nn.constant dense<1> : tensor<i64>
  %y, %all = nn.loop %one, none, %x ({
  ^bb0(%i: tensor<i64>, %c: tensor<i1>, %v: tensor<4xf32>):
    %0 = nn.negate %v : tensor<4xf32>
    nn.yield %c, %0, %v
  }) : tensor<4xf32>, tensor<1x4xf32>
  func.return %y, %all : tensor<4xf32>, tensor<1x4xf32>
}

// -----

// CHECK-LABEL: @one_trip_at_most
// CHECK: nn.loop
func.func @one_trip_at_most(%go: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %one = nn.constant dense<1> : tensor<i64>
  %y = nn.loop %one, %go, %x ({
  ^bb0(%i: tensor<i64>, %c: tensor<i1>, %v: tensor<4xf32>):
    %0 = nn.negate %v : tensor<4xf32>
    nn.yield %c, %0
  }) : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// The step never changes and the stack is not read. The count is not returned, but feeds the sum.
// CHECK-LABEL: @idle_values
// CHECK-NEXT: %sum, %{{.*}} = nn.loop %n, none, %x, %x ({
// CHECK: nn.add %count, %y
// CHECK: func.return %sum, %y
func.func @idle_values(%n: tensor<i64>, %x: tensor<4xi32>, %y: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %sum, %same, %last, %all = nn.loop %n, none, %x, %y, %x ({
  ^bb0(%i: tensor<i64>, %c: tensor<i1>, %v: tensor<4xi32>, %step: tensor<4xi32>, %count: tensor<4xi32>):
    %0 = nn.add %v, %count : tensor<4xi32>
    %1 = nn.add %count, %step : tensor<4xi32>
    nn.yield %c, %0, %step, %1, %0
  }) : tensor<4xi32>, tensor<4xi32>, tensor<4xi32>, tensor<?x4xi32>
  func.return %sum, %same : tensor<4xi32>, tensor<4xi32>
}

// -----

// CHECK-LABEL: @state_that_only_feeds_itself(
// CHECK: %a = nn.loop %n, none, %x (
func.func @state_that_only_feeds_itself(%n: tensor<i64>, %x: tensor<2xf32>) -> (tensor<2xf32>) {
  %a, %b = nn.loop %n, none, %x, %x ({
  ^bb0(%trip: tensor<i64>, %going: tensor<i1>, %p: tensor<2xf32>, %q: tensor<2xf32>):
    %r = nn.negate %p : tensor<2xf32>
    %s = nn.add %q, %p : tensor<2xf32>
    nn.yield %going, %r, %s
  }) : tensor<2xf32>, tensor<2xf32>
  func.return %a : tensor<2xf32>
}
