builtin.module attributes {nn.opsets = {ai.onnx = 18 : i64}, nn.onnx = {ir_version = 10 : i64}, nn.format = {version = 1 : i64}} {
  func.func @main(%x: tensor<?x5xf32, ["N"]> {nn.name = "x"} loc("x"), %c: tensor<i1> {nn.name = "c"} loc("c")) -> (tensor<?x?xf32, ["N", "?"]> {nn.name = "tail", nn.dims = ["N", ""]}, tensor<?x?xf32, ["N", "?"]> {nn.name = "mid", nn.dims = ["N", ""]}, tensor<?xf32, ["N"]> {nn.name = "column", nn.dims = ["N"]}, tensor<?x?xf32, ["N", "?"]> {nn.name = "all", nn.dims = ["N", ""]}, tensor<?x?xf32, ["N", "?"]> {nn.name = "pair", nn.dims = ["N", ""]}) attributes {nn.onnx = {name = "g"}} {
    %sizes = nn.constant dense<[1, 4]> : tensor<2xi32> loc(""("sizes"))
    %parts = nn.opaque %x, %sizes {op_type = "SplitToSequence", version = 11 : i64, attrs = {axis = 1 : i64}} : !nn.sequence<tensor<?x?xf32, ["N", "?"]>> loc(""("parts"))
    %last = nn.constant dense<-1> : tensor<i64> loc(""("last"))
    %tail = nn.opaque %parts, %last {op_type = "SequenceAt", version = 11 : i64} : tensor<?x?xf32, ["N", "?"]> loc(""("tail"))
    %two = nn.constant dense<2> : tensor<i64> loc(""("two"))
    %twos = nn.opaque %x, %two {op_type = "SplitToSequence", version = 11 : i64, attrs = {axis = -1 : i64}} : !nn.sequence<tensor<?x?xf32, ["N", "?"]>> loc(""("twos"))
    %mid = nn.opaque %twos, %two {op_type = "SequenceAt", version = 11 : i64} : tensor<?x?xf32, ["N", "?"]> loc(""("mid"))
    %columns = nn.opaque %x {op_type = "SplitToSequence", version = 11 : i64, attrs = {axis = 1 : i64, keepdims = 0 : i64}} : !nn.sequence<tensor<?xf32, ["N"]>> loc(""("columns"))
    %column = nn.opaque %columns, %last {op_type = "SequenceAt", version = 11 : i64} : tensor<?xf32, ["N"]> loc(""("column"))
    %listed = nn.opaque %tail, %x {op_type = "SequenceConstruct", version = 11 : i64} : !nn.sequence<tensor<?x?xf32, ["N", "?"]>> loc(""("listed"))
    %pair = nn.opaque %listed {op_type = "ConcatFromSequence", version = 11 : i64, attrs = {axis = 1 : i64}} : tensor<?x?xf32, ["N", "?"]> loc(""("pair"))
    %chosen = nn.if %c ({
      %a = nn.opaque %listed {op_type = "Identity", version = 16 : i64} : !nn.sequence<tensor<?x?xf32, ["N", "?"]>> loc(""("a"))
      nn.yield %a {nn.onnx = {name = "t"}}
    }, {
      %b = nn.opaque %mid {op_type = "SequenceConstruct", version = 11 : i64} : !nn.sequence<tensor<?x?xf32, ["N", "?"]>> loc(""("b"))
      nn.yield %b {nn.onnx = {name = "e"}}
    }) : !nn.sequence<tensor<?x?xf32, ["N", "?"]>> loc(""("chosen"))
    %grown = nn.loop %two, none, %chosen ({
    ^bb0(%i: tensor<i64> loc("i"), %go: tensor<i1> loc("go"), %s: !nn.sequence<tensor<*xf32>> loc("s")):
      %on = nn.identity %go : tensor<i1> loc(""("on"))
      %t = nn.opaque %s, %x {op_type = "SequenceInsert", version = 11 : i64} : !nn.sequence<tensor<*xf32>> loc(""("t"))
      nn.yield %on, %t {nn.onnx = {name = "step"}}
    }) : !nn.sequence<tensor<*xf32>> loc(""("grown"))
    %all = nn.opaque %grown {op_type = "ConcatFromSequence", version = 11 : i64, attrs = {axis = 1 : i64}, unchecked = true} : tensor<?x?xf32, ["N", "?"]> loc(""("all"))
    func.return %tail, %mid, %column, %all, %pair : tensor<?x?xf32, ["N", "?"]>, tensor<?x?xf32, ["N", "?"]>, tensor<?xf32, ["N"]>, tensor<?x?xf32, ["N", "?"]>, tensor<?x?xf32, ["N", "?"]>
  }
}
