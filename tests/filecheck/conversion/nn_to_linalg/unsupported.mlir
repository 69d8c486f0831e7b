// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file --verify-diagnostics

func.func @no_lowering(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // expected-error @+1 {{nn.eye_like 'eye': the lowering has no nn.eye_like}}
  %eye = nn.eye_like %x : tensor<2x2xf32>
  func.return %eye : tensor<2x2xf32>
}

// -----

func.func @unknown_rank(%x: tensor<*xf32>) -> tensor<*xf32> {
  // expected-error @+1 {{a rank is not known}}
  %y = nn.exp %x : tensor<*xf32>
  func.return %y : tensor<*xf32>
}

// -----

func.func @narrow_elements(%x: tensor<2xf32>) -> tensor<2xf8E5M2> {
  // expected-error @+1 {{it has f8E5M2 elements}}
  %y = nn.cast %x {to = f8E5M2} : tensor<2xf8E5M2>
  func.return %y : tensor<2xf8E5M2>
}

// -----

func.func @axes_from_an_input(%x: tensor<2x3xf32>, %axes: tensor<1xi64>) -> tensor<?x?xf32> {
  // expected-error @+1 {{its axes are not constant}}
  %y = nn.reduce_sum %x, %axes : tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// -----

func.func @unknown_length(%x: tensor<3xf32>, %pads: tensor<?xi64>) -> tensor<?xf32> {
  // expected-error @+1 {{the length of a list of sizes is not known}}
  %y = nn.pad %x, %pads : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

func.func @no_seed(%shape: tensor<1xi64>) -> tensor<?xf32> {
  // expected-error @+1 {{it has no seed}}
  %y = nn.random_uniform %shape : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

func.func @antialiasing(%x: tensor<8xf32>, %sizes: tensor<1xi64>) -> tensor<?xf32> {
  // expected-error @+1 {{it uses antialiasing}}
  %y = nn.resize %x, none, none, %sizes {mode = "linear", antialias = true} : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

func.func @scattered_mean(%x: tensor<3xf32>, %index: tensor<3xi64>) -> tensor<3xf32> {
  // expected-error @+1 {{it takes a mean}}
  %y = nn.scatter_elements %x, %index, %x {reduction = "mean"} : tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// -----

func.func @unknown_depth(%x: tensor<3xf32>, %index: tensor<3x?xi64>) -> tensor<3xf32> {
  // expected-error @+1 {{the number of coordinates is not known}}
  %y = nn.scatter_nd %x, %index, %x : tensor<3xf32>
  func.return %y : tensor<3xf32>
}
