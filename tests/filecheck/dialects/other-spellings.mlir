// RUN: planish-opt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{did you mean 'perm'?}}
  %y = nn.transpose %x {permutation = [1, 0]} : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{did you mean 'axis'?}}
  %y = nn.softmax %x {dim = 0} : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{give 'axes' as operand 2}}
  %y = nn.reduce_sum %x {axes = [1]} : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{did you mean 'keepdims'?}}
  %y = nn.reduce_sum %x {keep_dim = false} : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{give 'low' as operand 2}}
  %y = nn.clip %x {min = 0.0 : f32} : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-warning @+1 {{has no attribute 'device', and ignores it}}
  %y = nn.tanh %x {device = "npu", my.device = "npu"} : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{did you mean 'nn.multiply'?}}
  %y = nn.mul %x, %x : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  %t = nn.tanh %x : tensor<2x2xf32>
  // expected-error @+1 {{did you mean 'nn.sigmoid'?}}
  %y = stablehlo.logistic %t : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{did you mean 'nn.broadcast'?}}
  %y = nn.Expand %x : tensor<*xf32>
  func.return
}

// -----

func.func @main(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{operand 1 has the type tensor<2x2xf32>, not tensor<4xf32>}}
  %y = nn.tanh %x : (tensor<4xf32>) -> tensor<2x2xf32>
  func.return
}
