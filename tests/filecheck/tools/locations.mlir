// RUN: planish-opt %s -p nn-pipeline --mlir-print-debuginfo | filecheck %s
// RUN: planish-opt %s -p nn-pipeline,convert-nn-to-linalg --mlir-print-debuginfo | filecheck %s --check-prefix=LOWERED

// CHECK: nn.leaky_relu {{.*}} loc(fused["m.py":3:1, "m.py":2:1])
// CHECK: nn.tanh {{.*}} loc(callsite("lib.py":9:1 at "m.py":4:1))
// LOWERED: arith.mulf {{.*}} loc(fused["m.py":3:1, "m.py":2:1])
// LOWERED: math.tanh {{.*}} loc(callsite("lib.py":9:1 at "m.py":4:1))
func.func private @squash(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.tanh %x : tensor<4xf32> loc("lib.py":9:1)
  func.return %y : tensor<4xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = nn.constant dense<0.1> : tensor<f32> loc("m.py":1:1)
  %m = nn.multiply %x, %a : tensor<4xf32> loc("m.py":2:1)
  %y = nn.maximum %x, %m : tensor<4xf32> loc("m.py":3:1)
  %z = func.call @squash(%y) : (tensor<4xf32>) -> tensor<4xf32> loc("m.py":4:1)
  func.return %z : tensor<4xf32>
}
