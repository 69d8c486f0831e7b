// RUN: planish-opt %s -p nn-infer-shapes --split-input-file | filecheck %s

// CHECK-LABEL: @convolution
func.func @convolution(%x: tensor<?x4x?x?xf32, ["n", "h", "w"]>, %weight: tensor<6x2x3x3xf32>, %back: tensor<4x5x2x2xf32>, %any: tensor<*xf32>) {
  // CHECK: nn.conv {{.*}} : tensor<?x6x?x?xf32, ["n", "(h//2)", "w - 1"]>
  %0 = nn.conv %x, %weight {group = 2, pads = [1, 1, 0, 0], strides = [2, 1]} : tensor<*xf32>
  // CHECK: nn.conv {{.*}} : tensor<?x6x?x?xf32, ["n", "((h + 1)//2)", "w"]>
  %1 = nn.conv %x, %weight {group = 2, auto_pad = "SAME_UPPER", strides = [2, 1]} : tensor<*xf32>
  // CHECK: nn.conv {{.*}} : tensor<?x6x?x?xf32>
  %2 = nn.conv %any, %weight : tensor<*xf32>
  // CHECK: nn.conv_transpose {{.*}} : tensor<?x5x?x?xf32, ["n", "2*h", "2*w + 1"]>
  %3 = nn.conv_transpose %x, %back {strides = [2, 2], output_padding = [0, 1]} : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @pooling
func.func @pooling(%x: tensor<?x4x?x?xf32, ["n", "h", "w"]>) {
  // CHECK: nn.max_pool {{.*}} : tensor<?x4x?x?xf32, ["n", "((h + 1)//2)", "((w + 1)//2)"]>
  %0 = nn.max_pool %x {kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]} : tensor<*xf32>
  // CHECK: nn.average_pool {{.*}} : tensor<?x4x?x?xf32, ["n", "((h + 1)//2)", "((w + 1)//2)"]>
  %1 = nn.average_pool %x {kernel_shape = [2, 2], strides = [2, 2], ceil_mode = true} : tensor<*xf32>
  // Runtimes differ on an axis that is shorter than the window.
  // CHECK: nn.max_pool {{.*}} : tensor<?x4x?x?xf32, ["n", "?", "w"]>
  %2 = nn.max_pool %x {kernel_shape = [2, 1], strides = [2, 1]} : tensor<*xf32>
  // CHECK: nn.global_average_pool {{.*}} : tensor<?x4x1x1xf32, ["n"]>
  %3 = nn.global_average_pool %x : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @attention
func.func @attention(%q: tensor<?x?x64xf32, ["n", "s"]>, %kv: tensor<?x?x16xf32, ["n", "s"]>, %past: tensor<?x2x?x8xf32, ["n", "p"]>) {
  // CHECK: nn.attention {{.*}} : tensor<?x?x64xf32, ["n", "s"]>, tensor<?x2x?x8xf32, ["n", "p + s"]>
  %0, %1 = nn.attention %q, %kv, %kv, %past, %past {omitted = [3], q_num_heads = 8, kv_num_heads = 2} : tensor<*xf32>, tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @resize
func.func @resize(%x: tensor<?x4x?x?xf32, ["n", "h", "w"]>, %scales: tensor<4xf32>) {
  %exact = nn.constant dense<[1.0, 1.0, 2.0, 0.5]> : tensor<4xf32>
  // CHECK: nn.resize {{.*}} : tensor<?x4x?x?xf32, ["n", "2*h", "(w//2)"]>
  %0 = nn.resize %x, %exact {omitted = [1]} : tensor<*xf32>
  // 0.7 is no exact fraction in 32 bits, so the size depends on how the product is rounded.
  %inexact = nn.constant dense<[1.0, 1.0, 1.0, 0.7]> : tensor<4xf32>
  // CHECK: nn.resize {{.*}} : tensor<?x4x?x?xf32, ["n", "h", "?"]>
  %1 = nn.resize %x, %inexact {omitted = [1]} : tensor<*xf32>
  // CHECK: nn.resize {{.*}} : tensor<?x?x?x?xf32>
  %2 = nn.resize %x, %scales {omitted = [1]} : tensor<*xf32>
  %sizes = nn.shape_of %x {start = 2} : tensor<2xi64>
  // CHECK: nn.resize {{.*}} : tensor<?x4x?x?xf32, ["n", "w", "h"]>
  %3 = nn.resize %x, %sizes {omitted = [1, 2], axes = [3, 2]} : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @sequences
func.func @sequences(%x: tensor<?x?x5xf32, ["s", "n"]>, %weight: tensor<2x12x5xf32>, %recurrence: tensor<2x12x3xf32>, %audio: tensor<?x?x1xf32, ["n", "t"]>, %window: tensor<16xf32>) {
  // CHECK: nn.lstm {{.*}} : tensor<?x2x?x3xf32, ["s", "n"]>, tensor<2x?x3xf32, ["n"]>
  %0, %1 = nn.lstm %x, %weight, %recurrence {direction = "bidirectional"} : tensor<*xf32>, tensor<*xf32>
  %step = nn.constant dense<4> : tensor<i64>
  // CHECK: nn.stft {{.*}} : tensor<?x?x9x2xf32, ["n", "(t//4) - 3"]>
  %2 = nn.stft %audio, %step, %window : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @selection
func.func @selection(%x: tensor<?x?xf32, ["n", "m"]>, %row: tensor<?xi64, ["k"]>, %keep: tensor<?xi1, ["n"]>, %values: tensor<2xf32>) {
  %count = nn.shape_of %row : tensor<1xi64>
  // CHECK: nn.top_k {{.*}} : tensor<?x?xf32, ["n", "k"]>, tensor<?x?xi64, ["n", "k"]>
  %0, %1 = nn.top_k %x, %count : tensor<*xf32>, tensor<*xi64>
  // CHECK: nn.one_hot {{.*}} : tensor<?x?xf32, ["k", "k"]>
  %2 = nn.one_hot %row, %count, %values : tensor<*xf32>
  // CHECK: nn.compress {{.*}} : tensor<?x?xf32, ["?", "m"]>
  %3 = nn.compress %x, %keep {axis = 0} : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @einsum
func.func @einsum(%a: tensor<?x1x?x8xf32, ["n", "s"]>, %b: tensor<4x?x8xf32, ["t"]>) {
  // CHECK: nn.einsum {{.*}} : tensor<?x4x?x?xf32, ["n", "s", "t"]>
  %0 = nn.einsum %a, %b {equation = "...id,...jd->...ij"} : tensor<*xf32>
  // CHECK: nn.einsum {{.*}} : tensor<?x?xf32, ["t", "t"]>
  %1 = nn.einsum %b, %b {equation = "hzd,had"} : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @blocks
func.func @blocks(%x: tensor<?x8x?x?xf32, ["n", "h", "w"]>) {
  // CHECK: nn.depth_to_space {{.*}} : tensor<?x2x?x?xf32, ["n", "2*h", "2*w"]>
  %0 = nn.depth_to_space %x {blocksize = 2} : tensor<*xf32>
  // CHECK: nn.space_to_depth {{.*}} : tensor<?x32x?x?xf32, ["n", "(h//2)", "(w//2)"]>
  %1 = nn.space_to_depth %x {blocksize = 2} : tensor<*xf32>
  func.return
}

// -----

// CHECK-LABEL: @element_types
func.func @element_types(%x: tensor<?x8xf32, ["n"]>, %scale: tensor<f32>, %zero: tensor<i8>, %weight: tensor<8x4xi8>, %half: tensor<8xf16>) {
  // CHECK: nn.quantize_linear {{.*}} : tensor<?x8xi8, ["n"]>
  %0 = nn.quantize_linear %x, %scale, %zero : tensor<*xi8>
  // CHECK: nn.matmul_integer {{.*}} : tensor<?x4xi32, ["n"]>
  %1 = nn.matmul_integer %0, %weight : tensor<*xi32>
  // CHECK: nn.dequantize_linear {{.*}} : tensor<?x4xf32, ["n"]>
  %2 = nn.dequantize_linear %1, %scale : tensor<*xf32>
  // CHECK: nn.rms_normalization {{.*}} : tensor<?x8xf16, ["n"]>
  %3 = nn.rms_normalization %x, %half : tensor<*xf16>
  func.return
}
