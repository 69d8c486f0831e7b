// RUN: planish-opt %s --split-input-file --verify-diagnostics

func.func @channels(%x: tensor<1x4x8x8xf32>, %w: tensor<6x3x3x3xf32>) {
  // expected-error @+1 {{the channels of 'x' and 'weight' differ: 4 and 3}}
  %y = nn.conv %x, %w : tensor<*xf32>
  func.return
}

// -----

func.func @groups(%x: tensor<1x4x8x8xf32>, %w: tensor<5x2x3x3xf32>) {
  // expected-error @+1 {{'group' does not divide 5}}
  %y = nn.conv %x, %w {group = 2} : tensor<*xf32>
  func.return
}

// -----

func.func @stride_count(%x: tensor<1x4x8x8xf32>, %w: tensor<6x4x3x3xf32>) {
  // expected-error @+1 {{'strides' must have 2 entries, not 1}}
  %y = nn.conv %x, %w {strides = [1]} : tensor<*xf32>
  func.return
}

// -----

func.func @two_paddings(%x: tensor<1x4x8x8xf32>, %w: tensor<6x4x3x3xf32>) {
  // expected-error @+1 {{has both 'pads' and 'auto_pad'}}
  %y = nn.conv %x, %w {auto_pad = "VALID", pads = [1, 1, 1, 1]} : tensor<*xf32>
  func.return
}

// -----

func.func @bias_size(%x: tensor<1x4x8x8xf32>, %w: tensor<4x2x3x3xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{the size of 'bias' and the number of filters differ: 4 and 2}}
  %y = nn.conv_transpose %x, %w, %b : tensor<*xf32>
  func.return
}

// -----

func.func @no_kernel(%x: tensor<1x4x8x8xf32>) {
  // expected-error @+1 {{needs the attribute 'kernel_shape'}}
  %y = nn.max_pool %x : tensor<*xf32>
  func.return
}

// -----

func.func @zero_stride(%x: tensor<1x4x8x8xf32>) {
  // expected-error @+1 {{'strides' must be at least 1}}
  %y = nn.average_pool %x {kernel_shape = [2, 2], strides = [0, 1]} : tensor<*xf32>
  func.return
}

// -----

func.func @scale_size(%x: tensor<1x4x8x8xf32>, %s: tensor<3xf32>) {
  // expected-error @+1 {{the sizes of 'scale' and axis 1 differ: 3 and 4}}
  %y = nn.instance_normalization %x, %s, %s : tensor<*xf32>
  func.return
}

// -----

func.func @uneven_groups(%x: tensor<1x4x8x8xf32>, %s: tensor<4xf32>) {
  // expected-error @+1 {{'num_groups' does not divide the channels}}
  %y = nn.group_normalization %x, %s, %s {num_groups = 3} : tensor<*xf32>
  func.return
}

// -----

func.func @scale_widens(%x: tensor<1x4x8x8xf32>, %s: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast}}
  %y = nn.layer_normalization %x, %s : tensor<*xf32>
  func.return
}

// -----

func.func @no_heads(%x: tensor<1x4x8xf32>) {
  // expected-error @+1 {{needs 'q_num_heads' for operands of rank 3}}
  %y = nn.attention %x, %x, %x : tensor<*xf32>
  func.return
}

// -----

func.func @unshared_heads(%x: tensor<1x4x8x8xf32>, %k: tensor<1x3x8x8xf32>) {
  // expected-error @+1 {{4 query heads cannot share 3 key heads}}
  %y = nn.attention %x, %k, %k : tensor<*xf32>
  func.return
}

// -----

func.func @angles(%x: tensor<1x4x8x8xf32>, %c: tensor<1x8x8xf32>) {
  // expected-error @+1 {{the numbers of angles and of pairs differ: 8 and 4}}
  %y = nn.rotary_embedding %x, %c, %c : tensor<*xf32>
  func.return
}

// -----

func.func @scales_along_axis(%x: tensor<1x4x8x8xf32>, %s: tensor<8xf32>) {
  // expected-error @+1 {{the sizes of 'scale' and axis 1 differ: 8 and 4}}
  %y = nn.quantize_linear %x, %s : tensor<*xf32>
  func.return
}

// -----

func.func @updates(%x: tensor<1x4x8x8xf32>, %i: tensor<2x3xi64>, %u: tensor<2x4xf32>) {
  // expected-error @+1 {{'updates' must have the shape [2, 8]}}
  %y = nn.scatter_nd %x, %i, %u : tensor<*xf32>
  func.return
}

// -----

func.func @no_target(%x: tensor<1x4x8x8xf32>) {
  // expected-error @+1 {{needs 'scales' or 'sizes'}}
  %y = nn.resize %x : tensor<*xf32>
  func.return
}

// -----

func.func @two_targets(%x: tensor<1x4x8x8xf32>, %s: tensor<4xf32>, %n: tensor<4xi64>) {
  // expected-error @+1 {{has both 'scales' and 'sizes'}}
  %y = nn.resize %x, %s, %n {omitted = [1]} : tensor<*xf32>
  func.return
}

// -----

func.func @new_label(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{'ik' has a new or repeated label}}
  %y = nn.einsum %x {equation = "ij->ik"} : tensor<*xf32>
  func.return
}

// -----

func.func @equation(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{cannot read the equation 'i.j'}}
  %y = nn.einsum %x {equation = "i.j"} : tensor<*xf32>
  func.return
}

// -----

func.func @blocks(%x: tensor<1x4x8x8xf32>) {
  // expected-error @+1 {{3 does not divide 8}}
  %y = nn.space_to_depth %x {blocksize = 3} : tensor<*xf32>
  func.return
}

// -----

func.func @gates(%x: tensor<4x1x5xf32>, %w: tensor<1x12x5xf32>, %r: tensor<1x12x3xf32>) {
  // expected-error @+1 {{the rows of 'weight' and the size of the gates differ: 12 and 9}}
  %y = nn.gru %x, %w, %r : tensor<*xf32>
  func.return
}

// -----

func.func @vector(%x: tensor<4xf32>) {
  // expected-error @+1 {{must have at least two axes}}
  %y = nn.trilu %x : tensor<*xf32>
  func.return
}
