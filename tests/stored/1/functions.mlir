builtin.module attributes {nn.opsets = {ai.onnx = 18 : i64, local = 1 : i64}, nn.onnx = {ir_version = 10 : i64, functions = [{name = "Outer", input = ["x", "floor"], output = ["y"], node = [{input = ["x", "floor"], output = ["a"], op_type = "Clip", domain = ""}, {input = ["a"], output = ["y"], op_type = "Act", attribute = [{name = "k", type = 1 : i64, ref_attr_name = "slope"}], domain = "local"}], opset_import = [{domain = "", version = 18 : i64}, {domain = "local", version = 1 : i64}], domain = "local", attribute_proto = [{name = "slope", f = 2.500000e-01 : f32, type = 1 : i64}]}, {name = "Act", input = ["x"], output = ["y"], attribute = ["k"], node = [{input = ["x"], output = ["y"], op_type = "LeakyRelu", attribute = [{name = "alpha", type = 1 : i64, ref_attr_name = "k"}], domain = ""}], opset_import = [{domain = "", version = 18 : i64}], domain = "local"}, {name = "Act", input = ["x"], output = ["y"], node = [{input = ["x"], output = ["y"], op_type = "Sin", domain = ""}], opset_import = [{domain = "", version = 18 : i64}], domain = "local", overload = "sine"}]}, nn.format = {version = 1 : i64}} {
  func.func @main(%x: tensor<?x4xf32, ["N"]> {nn.name = "x"} loc("x"), %c: tensor<i1> {nn.name = "c"} loc("c")) -> (tensor<?x4xf32, ["N"]> {nn.name = "y", nn.dims = ["N", 4 : i64]}, tensor<?x4xf32, ["N"]> {nn.name = "z", nn.dims = ["N", 4 : i64]}, tensor<?x4xf32, ["N"]> {nn.name = "same", nn.dims = ["N", 4 : i64]}) attributes {nn.onnx = {name = "g"}} {
    %low = nn.constant dense<-1.000000e+00> : tensor<f32> loc(""("low"))
    %a = nn.opaque %x, %low {op_type = "Outer", domain = "local", attrs = {slope = 5.000000e-01 : f32}} : tensor<?x4xf32, ["N"]> loc(""("a"))
    %b = nn.opaque %x {op_type = "Outer", domain = "local"} : tensor<?x4xf32, ["N"]> loc(""("b"))
    %y = nn.add %a, %b : tensor<?x4xf32, ["N"]> loc(""("y"))
    %z = nn.if %c ({
      %u = nn.opaque %x {op_type = "Act", domain = "local", overload = "sine"} : tensor<?x4xf32, ["N"]> loc(""("u"))
      nn.yield %u {nn.onnx = {name = "t"}}
    }, {
      %w = nn.opaque %x {op_type = "Act", domain = "local"} : tensor<?x4xf32, ["N"]> loc(""("w"))
      nn.yield %w {nn.onnx = {name = "e"}}
    }) : tensor<?x4xf32, ["N"]> loc(""("z"))
    %same = nn.opaque %x {op_type = "Outer", domain = "local", attrs = {slope = 1.000000e+00 : f32}} : tensor<?x4xf32, ["N"]> loc(""("same"))
    func.return %y, %z, %same : tensor<?x4xf32, ["N"]>, tensor<?x4xf32, ["N"]>, tensor<?x4xf32, ["N"]>
  }
}
