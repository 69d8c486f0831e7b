// RUN: planish-opt %s -p convert-stablehlo-to-nn --verify-diagnostics

// expected-error @unknown {{1 op has no form in ONNX}}
func.func @bits(%x: tensor<4xf32>) -> tensor<4xi32> {
  %y = "stablehlo.bitcast_convert"(%x) : (tensor<4xf32>) -> tensor<4xi32>
  func.return %y : tensor<4xi32>
}
