// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn | filecheck %s

// CHECK-LABEL: @erf(
// CHECK-NEXT: nn.erf %x
// CHECK-NEXT: func.return
func.func @erf(%x: tensor<4xf32>) -> tensor<4xf32> {
  %1 = "stablehlo.constant"() <{value = dense<-4.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %2 = "stablehlo.constant"() <{value = dense<4.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %3 = "stablehlo.clamp"(%1, %x, %2) : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %4 = "stablehlo.multiply"(%3, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %5 = "stablehlo.constant"() <{value = dense<-2.72614237e-10> : tensor<4xf32>}> : () -> tensor<4xf32>
  %6 = "stablehlo.multiply"(%5, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %7 = "stablehlo.constant"() <{value = dense<2.77068146e-08> : tensor<4xf32>}> : () -> tensor<4xf32>
  %8 = "stablehlo.add"(%6, %7) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %9 = "stablehlo.multiply"(%8, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %10 = "stablehlo.constant"() <{value = dense<-2.10102394e-06> : tensor<4xf32>}> : () -> tensor<4xf32>
  %11 = "stablehlo.add"(%9, %10) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %12 = "stablehlo.multiply"(%11, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %13 = "stablehlo.constant"() <{value = dense<-5.69250624e-05> : tensor<4xf32>}> : () -> tensor<4xf32>
  %14 = "stablehlo.add"(%12, %13) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %15 = "stablehlo.multiply"(%14, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %16 = "stablehlo.constant"() <{value = dense<-7.34990637e-04> : tensor<4xf32>}> : () -> tensor<4xf32>
  %17 = "stablehlo.add"(%15, %16) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %18 = "stablehlo.multiply"(%17, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %19 = "stablehlo.constant"() <{value = dense<-2.95460000e-03> : tensor<4xf32>}> : () -> tensor<4xf32>
  %20 = "stablehlo.add"(%18, %19) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %21 = "stablehlo.multiply"(%20, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %22 = "stablehlo.constant"() <{value = dense<-1.60960332e-02> : tensor<4xf32>}> : () -> tensor<4xf32>
  %23 = "stablehlo.add"(%21, %22) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %24 = "stablehlo.multiply"(%3, %23) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %25 = "stablehlo.constant"() <{value = dense<-1.45660715e-05> : tensor<4xf32>}> : () -> tensor<4xf32>
  %26 = "stablehlo.multiply"(%25, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %27 = "stablehlo.constant"() <{value = dense<-2.13374049e-04> : tensor<4xf32>}> : () -> tensor<4xf32>
  %28 = "stablehlo.add"(%26, %27) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %29 = "stablehlo.multiply"(%28, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %30 = "stablehlo.constant"() <{value = dense<-1.68282702e-03> : tensor<4xf32>}> : () -> tensor<4xf32>
  %31 = "stablehlo.add"(%29, %30) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %32 = "stablehlo.multiply"(%31, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %33 = "stablehlo.constant"() <{value = dense<-7.37332925e-03> : tensor<4xf32>}> : () -> tensor<4xf32>
  %34 = "stablehlo.add"(%32, %33) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %35 = "stablehlo.multiply"(%34, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %36 = "stablehlo.constant"() <{value = dense<-1.42647391e-02> : tensor<4xf32>}> : () -> tensor<4xf32>
  %37 = "stablehlo.add"(%35, %36) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %38 = "stablehlo.divide"(%24, %37) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %39 = "stablehlo.constant"() <{value = dense<-1.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %40 = "stablehlo.constant"() <{value = dense<1.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %41 = "stablehlo.clamp"(%39, %38, %40) : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %41 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @another_quotient(
// CHECK-NOT: nn.erf
// CHECK: nn.divide
func.func @another_quotient(%x: tensor<4xf32>) -> tensor<4xf32> {
  %1 = "stablehlo.constant"() <{value = dense<-4.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %2 = "stablehlo.constant"() <{value = dense<4.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %3 = "stablehlo.clamp"(%1, %x, %2) : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %4 = "stablehlo.multiply"(%3, %3) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %5 = "stablehlo.constant"() <{value = dense<2.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %6 = "stablehlo.multiply"(%3, %5) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %7 = "stablehlo.constant"() <{value = dense<1.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %8 = "stablehlo.multiply"(%7, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %9 = "stablehlo.constant"() <{value = dense<1.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %10 = "stablehlo.add"(%8, %9) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %11 = "stablehlo.divide"(%6, %10) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %12 = "stablehlo.constant"() <{value = dense<-1.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %13 = "stablehlo.constant"() <{value = dense<1.00000000e+00> : tensor<4xf32>}> : () -> tensor<4xf32>
  %14 = "stablehlo.clamp"(%12, %11, %13) : (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %14 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @variance_of_centred_elements(
// CHECK-NOT: f64
// CHECK: func.return
func.func @variance_of_centred_elements(%x: tensor<4xf32>) -> tensor<f32> {
  %epsilon = "stablehlo.constant"() <{value = dense<1.0e-05> : tensor<f32>}> : () -> tensor<f32>
  %wide = "stablehlo.convert"(%x) : (tensor<4xf32>) -> tensor<4xf64>
  %mean = nn.reduce_mean %wide {keepdims = false} : tensor<f64>
  %centred = nn.subtract %wide, %mean : tensor<4xf64>
  %squares = nn.multiply %centred, %centred : tensor<4xf64>
  %variance = nn.reduce_mean %squares {keepdims = false} : tensor<f64>
  %narrow = "stablehlo.convert"(%variance) : (tensor<f64>) -> tensor<f32>
  %sum = "stablehlo.add"(%narrow, %epsilon) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %y = "stablehlo.sqrt"(%sum) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}

// -----

// CHECK-LABEL: @difference_of_squares(
// CHECK: nn.subtract {{.*}} : tensor<f64>
func.func @difference_of_squares(%x: tensor<4xf32>) -> tensor<f32> {
  %epsilon = "stablehlo.constant"() <{value = dense<1.0e-05> : tensor<f32>}> : () -> tensor<f32>
  %wide = "stablehlo.convert"(%x) : (tensor<4xf32>) -> tensor<4xf64>
  %mean = nn.reduce_mean %wide {keepdims = false} : tensor<f64>
  %squares = nn.multiply %wide, %wide : tensor<4xf64>
  %power = nn.reduce_mean %squares {keepdims = false} : tensor<f64>
  %offset = nn.multiply %mean, %mean : tensor<f64>
  %variance = nn.subtract %power, %offset : tensor<f64>
  %narrow = "stablehlo.convert"(%variance) : (tensor<f64>) -> tensor<f32>
  %sum = "stablehlo.add"(%narrow, %epsilon) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %y = "stablehlo.sqrt"(%sum) : (tensor<f32>) -> tensor<f32>
  func.return %y : tensor<f32>
}
