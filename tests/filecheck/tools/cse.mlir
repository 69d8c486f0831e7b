// RUN: planish-opt %s --cse --canonicalize | filecheck %s

// xDSL's own passes merge pure ops, but neither random ones nor regions that differ in a type.
// CHECK-COUNT-1: nn.tanh
// CHECK-NOT: nn.tanh
// CHECK: nn.random_uniform
// CHECK: nn.random_uniform
// CHECK: nn.if
// CHECK: nn.if
func.func @main(%c: tensor<i1>, %x: tensor<2xf32>, %s: tensor<1xi64>) -> tensor<*xf32> {
  %a = nn.tanh %x : tensor<2xf32>
  %b = nn.tanh %x : tensor<2xf32>
  %r = nn.random_uniform %s : tensor<?xf32>
  %q = nn.random_uniform %s : tensor<?xf32>
  %narrow = nn.if %c ({
    %t = nn.cast %x {to = f16} : tensor<2xf16>
    %u = nn.cast %t {to = f32} : tensor<2xf32>
    nn.yield %u
  }, {
    nn.yield %x
  }) : tensor<2xf32>
  %wide = nn.if %c ({
    %t = nn.cast %x {to = f64} : tensor<2xf64>
    %u = nn.cast %t {to = f32} : tensor<2xf32>
    nn.yield %u
  }, {
    nn.yield %x
  }) : tensor<2xf32>
  %y = nn.concat %a, %b, %r, %q, %narrow, %wide {axis = 0} : tensor<*xf32>
  func.return %y : tensor<*xf32>
}
