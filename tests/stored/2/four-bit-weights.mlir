builtin.module attributes {nn.opsets = {ai.onnx = 18 : i64, com.microsoft = 1 : i64}, nn.onnx = {ir_version = 10 : i64}, nn.format = {version = 1 : i64}} {
  func.func @main(%x0: tensor<?x?x32xf32, ["batch", "length"]> {nn.name = "x0"} loc("x0")) -> (tensor<?x?x5xf32, ["batch", "length"]> {nn.name = "y0", nn.dims = ["", "", ""]}) attributes {nn.onnx = {name = "MatMulNBits"}} {
    %x1 = nn.constant dense<[[[117, 255, 206, 251, 97, 175, 243, 166], [215, 176, 180, 99, 224, 34, 148, 184]], [[216, 134, 96, 79, 108, 124, 184, 227], [18, 239, 136, 91, 172, 146, 65, 82]], [[184, 152, 129, 86, 194, 100, 84, 227], [67, 58, 182, 159, 12, 21, 96, 213]], [[102, 201, 81, 61, 202, 224, 20, 14], [171, 86, 146, 38, 220, 115, 229, 203]], [[180, 59, 196, 13, 145, 103, 255, 50], [242, 23, 159, 148, 230, 76, 230, 172]]]> : tensor<5x2x8xui8> loc(""("x1"))
    %x2 = nn.constant dense<[-3.401619e-02, -1.976876e-02, 2.5726909e-02, 6.5157086e-02, -8.033416e-03, 8.5403964e-02, -4.157467e-02, 2.196938e-02, 5.6466885e-02, 5.8757686e-03]> : tensor<10xf32> loc(""("x2"))
    %x3 = nn.constant dense<[[1.304000e+00, 9.4708097e-01], [-7.0373523e-01, -1.2654215e+00], [-6.2327445e-01, 4.132598e-02], [-2.3250308e+00, -2.1879166e-01], [-1.245911e+00, -7.322674e-01]]> : tensor<5x2xf32> loc(""("x3"))
    %y0 = nn.microsoft_matmul_nbits %x0, %x1, %x2, %x3 {in_features = 32 : i64, out_features = 5 : i64, block_size = 16 : i64, bits = 4 : i64} : tensor<?x?x5xf32, ["batch", "length"]> loc(""("y0"))
    func.return %y0 : tensor<?x?x5xf32, ["batch", "length"]>
  }
}
