// The dialect and its passes load in stock xdsl-opt.
// RUN: xdsl-opt %s -p 'nn-pipeline{exact=true}' | filecheck %s
// RUN: planish-opt %s --print-op-generic | xdsl-opt -p nn-pipeline | filecheck %s

// CHECK: %mask = nn.constant dense<"0x000080FF"> : tensor<2xf32>
// CHECK-NEXT: %y = nn.concat %x, %mask {axis = 0 : i64} : tensor<4xf32>
// CHECK-NEXT: func.return
func.func @main(%x: tensor<2xf32>) -> tensor<4xf32> {
  %mask = nn.constant dense<0xFF800000> : tensor<2xf32>
  %dead = nn.tanh %x : tensor<2xf32>
  %y = nn.concat %x, %mask {axis = 0} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
