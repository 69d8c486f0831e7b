// RUN: planish-opt %s -p 'nn-simplify-control-flow{target="%S/../../decompositions/Inputs/no-recurrence.toml"}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @counted_loop(
// CHECK: nn.cast {{.*}} : tensor<f32
// CHECK: nn.add {{.*}} : tensor<3xf32
// CHECK: nn.relu {{.*}} : tensor<3xf32
// CHECK: nn.cast {{.*}} : tensor<f32
// CHECK: nn.add {{.*}} : tensor<3xf32
// CHECK: nn.relu {{.*}} : tensor<3xf32
// CHECK: nn.unsqueeze {{.*}} : tensor<1x3xf32
// CHECK: nn.unsqueeze {{.*}} : tensor<1x3xf32
// CHECK: nn.concat {{.*}} : tensor<2x3xf32
func.func @counted_loop(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<2x3xf32>) {
  %k = nn.constant dense<2> : tensor<i64>
  %y, %z = nn.loop %k, none, %x ({
  ^bb0(%t: tensor<i64>, %g: tensor<i1>, %s: tensor<3xf32>):
    %h = nn.identity %g : tensor<i1>
    %f = nn.cast %t {to = f32} : tensor<f32>
    %r = nn.add %s, %f : tensor<3xf32>
    %o = nn.relu %r : tensor<3xf32>
    nn.yield %h, %r, %o
  }) : tensor<3xf32>, tensor<2x3xf32> loc(""("y"("z")))
  func.return %y, %z : tensor<3xf32>, tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @scan(
// CHECK: nn.gather
// CHECK: nn.add
// CHECK: nn.gather
// CHECK: nn.add
// CHECK: nn.gather
// CHECK: nn.add
// CHECK: nn.concat
func.func @scan(%h: tensor<2xf32>, %x: tensor<2x3xf32>) -> (tensor<2xf32>, tensor<2x3xf32>) {
  %y, %z = nn.scan %h, %x {num_scan_inputs = 1, scan_input_axes = array<i64: 1>, scan_input_directions = array<i64: 1>, scan_output_axes = array<i64: 1>} ({
  ^bb0(%s: tensor<2xf32>, %v: tensor<2xf32>):
    %r = nn.add %s, %v : tensor<2xf32>
    %o = nn.relu %r : tensor<2xf32>
    nn.yield %r, %o
  }) : tensor<2xf32>, tensor<2x3xf32> loc(""("y"("z")))
  func.return %y, %z : tensor<2xf32>, tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @open_count(
// CHECK: nn.loop
func.func @open_count(%x: tensor<3xf32>, %k: tensor<i64>) -> (tensor<3xf32>, tensor<?x3xf32>) {
  // expected-remark @+1 {{unroll-loop declined on nn.loop 'y': the number of trips is not fixed}}
  %y, %z = nn.loop %k, none, %x ({
  ^bb0(%t: tensor<i64>, %g: tensor<i1>, %s: tensor<3xf32>):
    %h = nn.identity %g : tensor<i1>
    %r = nn.exp %s : tensor<3xf32>
    %o = nn.relu %r : tensor<3xf32>
    nn.yield %h, %r, %o
  }) : tensor<3xf32>, tensor<?x3xf32> loc(""("y"("z")))
  func.return %y, %z : tensor<3xf32>, tensor<?x3xf32>
}

// -----

// CHECK-LABEL: @seeded(
// CHECK: nn.loop
func.func @seeded(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<2x3xf32>) {
  %k = nn.constant dense<2> : tensor<i64>
  // expected-remark @+1 {{unroll-loop declined on nn.loop 'y': each copy of a seeded op would draw the same numbers}}
  %y, %z = nn.loop %k, none, %x ({
  ^bb0(%t: tensor<i64>, %g: tensor<i1>, %s: tensor<3xf32>):
    %h = nn.identity %g : tensor<i1>
    %r = nn.exp %s : tensor<3xf32>
    %0 = nn.shape_of %r : tensor<1xi64>
    %o = nn.random_uniform %0 {seed = 1.0 : f32} : tensor<3xf32>
    nn.yield %h, %r, %o
  }) : tensor<3xf32>, tensor<2x3xf32> loc(""("y"("z")))
  func.return %y, %z : tensor<3xf32>, tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @too_many_trips(
// CHECK: nn.loop
func.func @too_many_trips(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<1025x3xf32>) {
  %k = nn.constant dense<1025> : tensor<i64>
  // expected-remark @+1 {{unroll-loop declined on nn.loop 'y': 1025 trips are too many}}
  %y, %z = nn.loop %k, none, %x ({
  ^bb0(%t: tensor<i64>, %g: tensor<i1>, %s: tensor<3xf32>):
    %h = nn.identity %g : tensor<i1>
    %r = nn.exp %s : tensor<3xf32>
    %o = nn.relu %r : tensor<3xf32>
    nn.yield %h, %r, %o
  }) : tensor<3xf32>, tensor<1025x3xf32> loc(""("y"("z")))
  func.return %y, %z : tensor<3xf32>, tensor<1025x3xf32>
}
