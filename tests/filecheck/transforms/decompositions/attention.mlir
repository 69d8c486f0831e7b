// RUN: planish-opt %s -p 'nn-decompose{enable=attention-to-products,rotary-to-products}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @attention_to_products_causal_shared_heads(
// CHECK-NEXT: %0 = nn.constant dense<[2, 0, 4, 2]> : tensor<4xi64>
// CHECK-NEXT: %1 = nn.reshape %q, %0
// CHECK-NEXT: %2 = nn.transpose %1 {perm = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: %3 = nn.constant dense<[2, 0, 2, 2]> : tensor<4xi64>
// CHECK-NEXT: %4 = nn.reshape %k, %3
// CHECK-NEXT: %5 = nn.transpose %4 {perm = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: %6 = nn.constant dense<[2, 0, 2, 2]> : tensor<4xi64>
// CHECK-NEXT: %7 = nn.reshape %v, %6
// CHECK-NEXT: %8 = nn.transpose %7 {perm = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: %9 = nn.constant dense<[0, 0, 1, 1]> : tensor<4xi64>
// CHECK-NEXT: %10 = nn.gather %5, %9 {axis = 1 : i64}
// CHECK-NEXT: %11 = nn.transpose %10 {perm = array<i64: 0, 1, 3, 2>}
// CHECK-NEXT: %12 = nn.constant dense<7.0710677e-01> : tensor<f32>
// CHECK-NEXT: %13 = nn.multiply %2, %12
// CHECK-NEXT: %14 = nn.matmul %13, %11
// CHECK-NEXT: %15 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %16 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %17 = nn.shape_of %14
// CHECK-NEXT: %18 = nn.constant dense<3> : tensor<i64>
// CHECK-NEXT: %19 = nn.gather %17, %18
// CHECK-NEXT: %20 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %21 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %22 = nn.range %20, %19, %21
// CHECK-NEXT: %23 = nn.shape_of %14
// CHECK-NEXT: %24 = nn.constant dense<2> : tensor<i64>
// CHECK-NEXT: %25 = nn.gather %23, %24
// CHECK-NEXT: %26 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %27 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %28 = nn.range %26, %25, %27
// CHECK-NEXT: %29 = nn.constant dense<[0, 1]> : tensor<2xi64>
// CHECK-NEXT: %30 = nn.reshape %28, %29
// CHECK-NEXT: %31 = nn.less %30, %22
// CHECK-NEXT: %32 = nn.where %31, %15, %16
// CHECK-NEXT: %33 = nn.add %14, %32
// CHECK-NEXT: %34 = nn.softmax %33
// CHECK-NEXT: %35 = nn.constant dense<[0, 0, 1, 1]> : tensor<4xi64>
// CHECK-NEXT: %36 = nn.gather %8, %35 {axis = 1 : i64}
// CHECK-NEXT: %37 = nn.matmul %34, %36
// CHECK-NEXT: %38 = nn.transpose %37 {perm = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: %39 = nn.constant dense<[2, 0, 8]> : tensor<3xi64>
// CHECK-NEXT: %y = nn.reshape %38, %39
// CHECK-NEXT: func.return %y
func.func @attention_to_products_causal_shared_heads(%q: tensor<2x?x8xf32, ["n"]>, %k: tensor<2x?x4xf32, ["n"]>, %v: tensor<2x?x4xf32, ["n"]>) -> tensor<2x?x8xf32, ["n"]> {
  %y = nn.attention %q, %k, %v {q_num_heads = 4 : i64, kv_num_heads = 2 : i64, is_causal = true} : tensor<2x?x8xf32, ["n"]>
  func.return %y : tensor<2x?x8xf32, ["n"]>
}

// -----

// CHECK-LABEL: @attention_to_products_hidden_row(
// CHECK-NEXT: %0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>}
// CHECK-NEXT: %1 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %2 = nn.multiply %q, %1
// CHECK-NEXT: %3 = nn.matmul %2, %0
// CHECK-NEXT: %4 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.divide %3, %4
// CHECK-NEXT: %6 = nn.tanh %5
// CHECK-NEXT: %7 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %8 = nn.multiply %6, %7
// CHECK-NEXT: %9 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %10 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %11 = nn.where %m, %10, %9
// CHECK-NEXT: %12 = nn.add %8, %11
// CHECK-NEXT: %13 = nn.softmax %12
// CHECK-NEXT: %14 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %15 = nn.reduce_max %12, %14
// CHECK-NEXT: %16 = nn.constant dense<-3.4028235e+38> : tensor<f32>
// CHECK-NEXT: %17 = nn.less %15, %16
// CHECK-NEXT: %18 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %19 = nn.where %17, %18, %13
// CHECK-NEXT: %y = nn.matmul %19, %v
// CHECK-NEXT: func.return %y
// INPUT: %m = [[0, 0, 0], [1, 0, 1]]
func.func @attention_to_products_hidden_row(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x3x4xf32>, %v: tensor<1x1x3x4xf32>, %m: tensor<2x3xi1>) -> tensor<1x1x2x4xf32> {
  %y = nn.attention %q, %k, %v, %m {softcap = 2.000000e+00 : f32} : tensor<1x1x2x4xf32>
  func.return %y : tensor<1x1x2x4xf32>
}

// -----

// CHECK-LABEL: @attention_to_products_past_and_short_mask(
// CHECK-NEXT: %z = nn.concat %p, %k {axis = 2 : i64}
// CHECK-NEXT: %u = nn.concat %p, %k {axis = 2 : i64}
// CHECK-NEXT: %0 = nn.transpose %z {perm = array<i64: 0, 1, 3, 2>}
// CHECK-NEXT: %1 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %2 = nn.multiply %q, %1
// CHECK-NEXT: %3 = nn.matmul %2, %0
// CHECK-NEXT: %4 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %5 = nn.constant dense<[0, 0, 0, 1]> : tensor<4xi64>
// CHECK-NEXT: %6 = nn.pad %m, %5, %4
// CHECK-NEXT: %7 = nn.add %3, %6
// CHECK-NEXT: %8 = nn.softmax %7
// CHECK-NEXT: %9 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %10 = nn.reduce_max %7, %9
// CHECK-NEXT: %11 = nn.constant dense<-3.4028235e+38> : tensor<f32>
// CHECK-NEXT: %12 = nn.less %10, %11
// CHECK-NEXT: %13 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %14 = nn.where %12, %13, %8
// CHECK-NEXT: %y = nn.matmul %14, %u
// CHECK-NEXT: func.return %y, %z, %u
func.func @attention_to_products_past_and_short_mask(%q: tensor<1x1x2x4xf32>, %k: tensor<1x1x2x4xf32>, %m: tensor<2x4xf32>, %p: tensor<1x1x3x4xf32>) -> (tensor<1x1x2x4xf32>, tensor<1x1x5x4xf32>, tensor<1x1x5x4xf32>) {
  %y, %z, %u = nn.attention %q, %k, %k, %m, %p, %p {scale = 5.000000e-01 : f32} : tensor<1x1x2x4xf32>, tensor<1x1x5x4xf32>, tensor<1x1x5x4xf32>
  func.return %y, %z, %u : tensor<1x1x2x4xf32>, tensor<1x1x5x4xf32>, tensor<1x1x5x4xf32>
}

// -----

// CHECK-LABEL: @rotary_to_products_halves(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %c, %0
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.unsqueeze %s, %2
// CHECK-NEXT: %4 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %6 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %7 = nn.slice %a, %4, %5, %6
// CHECK-NEXT: %8 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %9 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %10 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %11 = nn.slice %a, %8, %9, %10
// CHECK-NEXT: %12 = nn.multiply %7, %1
// CHECK-NEXT: %13 = nn.multiply %11, %3
// CHECK-NEXT: %14 = nn.subtract %12, %13
// CHECK-NEXT: %15 = nn.multiply %7, %3
// CHECK-NEXT: %16 = nn.multiply %11, %1
// CHECK-NEXT: %17 = nn.add %15, %16
// CHECK-NEXT: %y = nn.concat %14, %17 {axis = 3 : i64}
// CHECK-NEXT: func.return %y
func.func @rotary_to_products_halves(%a: tensor<1x2x?x4xf32, ["n"]>, %c: tensor<1x?x2xf32, ["n"]>, %s: tensor<1x?x2xf32, ["n"]>) -> tensor<1x2x?x4xf32, ["n"]> {
  %y = nn.rotary_embedding %a, %c, %s : tensor<1x2x?x4xf32, ["n"]>
  func.return %y : tensor<1x2x?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @rotary_to_products_neighbours(
// CHECK-NEXT: %0 = nn.constant dense<[1, 2, 2, 6]> : tensor<4xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.gather %c, %p
// CHECK-NEXT: %3 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %4 = nn.unsqueeze %2, %3
// CHECK-NEXT: %5 = nn.gather %s, %p
// CHECK-NEXT: %6 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %7 = nn.unsqueeze %5, %6
// CHECK-NEXT: %8 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %9 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %10 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %11 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %12 = nn.slice %1, %8, %9, %10, %11
// CHECK-NEXT: %13 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %14 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %15 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %16 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %17 = nn.slice %1, %13, %14, %15, %16
// CHECK-NEXT: %18 = nn.multiply %12, %4
// CHECK-NEXT: %19 = nn.multiply %17, %7
// CHECK-NEXT: %20 = nn.subtract %18, %19
// CHECK-NEXT: %21 = nn.multiply %12, %7
// CHECK-NEXT: %22 = nn.multiply %17, %4
// CHECK-NEXT: %23 = nn.add %21, %22
// CHECK-NEXT: %24 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %25 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %26 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %27 = nn.slice %1, %24, %25, %26
// CHECK-NEXT: %28 = nn.concat %20, %23, %27 {axis = 3 : i64}
// CHECK-NEXT: %29 = nn.constant dense<[0, 2, 1, 3, 4, 5]> : tensor<6xi64>
// CHECK-NEXT: %30 = nn.gather %28, %29 {axis = 3 : i64}
// CHECK-NEXT: %31 = nn.constant dense<[1, 2, 12]> : tensor<3xi64>
// CHECK-NEXT: %y = nn.reshape %30, %31
// CHECK-NEXT: func.return %y
// INPUT: %p = [[2, 0]]
func.func @rotary_to_products_neighbours(%a: tensor<1x2x12xf32>, %c: tensor<3x2xf32>, %s: tensor<3x2xf32>, %p: tensor<1x2xi64>) -> tensor<1x2x12xf32> {
  %y = nn.rotary_embedding %a, %c, %s, %p {interleaved = true, num_heads = 2 : i64, rotary_embedding_dim = 4 : i64} : tensor<1x2x12xf32>
  func.return %y : tensor<1x2x12xf32>
}
