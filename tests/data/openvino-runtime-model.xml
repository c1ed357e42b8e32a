<?xml version="1.0"?>
<net name="onnx_Frontend_IR" version="11">
	<layers>
		<layer id="0" name="input.1" type="Input">
			<data shape="1,64,128" element_type="f32" execOrder="0" execTimeMcs="not_executed" originalLayersNames="input.1" outputLayouts="abc" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="1" name="Range_7" type="Const">
			<data execOrder="1" execTimeMcs="not_executed" originalLayersNames="Range_7" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="2" name="MVN_8" type="MVN">
			<data execOrder="2" execTimeMcs="not_executed" originalLayersNames="MVN_8" outputLayouts="abc" outputPrecisions="f32" primitiveType="jit_avx512_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="3" name="onnx::MatMul_92" type="Const">
			<data execOrder="3" execTimeMcs="not_executed" originalLayersNames="onnx::MatMul_92" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="4" name="Constant_5829" type="Const">
			<data execOrder="4" execTimeMcs="not_executed" originalLayersNames="Constant_5829" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="5" name="/q/MatMul/transpose_b" type="Transpose">
			<data execOrder="5" execTimeMcs="not_executed" originalLayersNames="/q/MatMul/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="6" name="Constant_5861" type="Const">
			<data execOrder="6" execTimeMcs="not_executed" originalLayersNames="Constant_5861" outputLayouts="a" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="7" name="/q/Add" type="FullyConnected">
			<data execOrder="7" execTimeMcs="not_executed" originalLayersNames="/q/Add" outputLayouts="abc" outputPrecisions="f32" primitiveType="gemm_mlas_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="8" name="/Constant" type="Const">
			<data execOrder="8" execTimeMcs="not_executed" originalLayersNames="/Constant" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="9" name="/Reshape" type="Reshape">
			<data execOrder="9" execTimeMcs="not_executed" originalLayersNames="/Reshape" outputLayouts="abcd" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
			</output>
		</layer>
		<layer id="10" name="onnx::MatMul_108" type="Const">
			<data execOrder="10" execTimeMcs="not_executed" originalLayersNames="onnx::MatMul_108" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="11" name="Constant_5834" type="Const">
			<data execOrder="11" execTimeMcs="not_executed" originalLayersNames="Constant_5834" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="12" name="/k/MatMul/transpose_b" type="Transpose">
			<data execOrder="12" execTimeMcs="not_executed" originalLayersNames="/k/MatMul/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="13" name="Constant_5866" type="Const">
			<data execOrder="13" execTimeMcs="not_executed" originalLayersNames="Constant_5866" outputLayouts="a" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="14" name="/k/Add" type="FullyConnected">
			<data execOrder="14" execTimeMcs="not_executed" originalLayersNames="/k/Add,Multiply_4187" outputLayouts="abc" outputPrecisions="f32" primitiveType="brgconv_avx512_1x1_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="15" name="/Constant_1" type="Const">
			<data execOrder="15" execTimeMcs="not_executed" originalLayersNames="/Constant_1" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="16" name="/Reshape_1" type="Reshape">
			<data execOrder="16" execTimeMcs="not_executed" originalLayersNames="/Reshape_1" outputLayouts="abcd" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
			</output>
		</layer>
		<layer id="17" name="Constant_40" type="Const">
			<data execOrder="17" execTimeMcs="not_executed" originalLayersNames="Constant_40" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="18" name="/Transpose_2" type="Transpose">
			<data execOrder="18" execTimeMcs="not_executed" originalLayersNames="/Transpose_2" outputLayouts="abcd" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
				<port id="1" precision="I32">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>4</dim>
					<dim>32</dim>
					<dim>64</dim>
				</port>
			</output>
		</layer>
		<layer id="19" name="onnx::MatMul_109" type="Const">
			<data execOrder="19" execTimeMcs="not_executed" originalLayersNames="onnx::MatMul_109" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="20" name="Constant_5839" type="Const">
			<data execOrder="20" execTimeMcs="not_executed" originalLayersNames="Constant_5839" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="21" name="/v/MatMul/transpose_b" type="Transpose">
			<data execOrder="21" execTimeMcs="not_executed" originalLayersNames="/v/MatMul/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="22" name="Constant_5871" type="Const">
			<data execOrder="22" execTimeMcs="not_executed" originalLayersNames="Constant_5871" outputLayouts="a" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="23" name="/v/Add" type="FullyConnected">
			<data execOrder="23" execTimeMcs="not_executed" originalLayersNames="/v/Add" outputLayouts="abc" outputPrecisions="f32" primitiveType="gemm_mlas_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="24" name="/Constant_2" type="Const">
			<data execOrder="24" execTimeMcs="not_executed" originalLayersNames="/Constant_2" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>4</dim>
				</port>
			</output>
		</layer>
		<layer id="25" name="/Reshape_2" type="Reshape">
			<data execOrder="25" execTimeMcs="not_executed" originalLayersNames="/Reshape_2" outputLayouts="abcd" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>4</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
			</output>
		</layer>
		<layer id="26" name="/Transpose_3" type="Subgraph">
			<data execOrder="26" execTimeMcs="not_executed" originalLayersNames="/Transpose,/Mul,/Softmax,/Transpose_1,/MatMul_1,/Transpose_3," outputLayouts="abcd" outputPrecisions="f32" primitiveType="jit_avx512_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>4</dim>
					<dim>32</dim>
					<dim>64</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
			</output>
		</layer>
		<layer id="27" name="/Constant_4" type="Const">
			<data execOrder="27" execTimeMcs="not_executed" originalLayersNames="/Constant_4" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>3</dim>
				</port>
			</output>
		</layer>
		<layer id="28" name="/Reshape_3" type="Reshape">
			<data execOrder="28" execTimeMcs="not_executed" originalLayersNames="/Reshape_3" outputLayouts="abc" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>4</dim>
					<dim>32</dim>
				</port>
				<port id="1" precision="I32">
					<dim>3</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="29" name="onnx::MatMul_114" type="Const">
			<data execOrder="29" execTimeMcs="not_executed" originalLayersNames="onnx::MatMul_114" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="30" name="Constant_5844" type="Const">
			<data execOrder="30" execTimeMcs="not_executed" originalLayersNames="Constant_5844" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="31" name="/o/MatMul/transpose_b" type="Transpose">
			<data execOrder="31" execTimeMcs="not_executed" originalLayersNames="/o/MatMul/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="32" name="Constant_5876" type="Const">
			<data execOrder="32" execTimeMcs="not_executed" originalLayersNames="Constant_5876" outputLayouts="a" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="33" name="/o/Add" type="FullyConnected">
			<data execOrder="33" execTimeMcs="not_executed" originalLayersNames="/o/Add" outputLayouts="abc" outputPrecisions="f32" primitiveType="gemm_mlas_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>128</dim>
					<dim>128</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="34" name="/Add" type="Subgraph">
			<data execOrder="34" execTimeMcs="not_executed" originalLayersNames="/Add" outputLayouts="abc" outputPrecisions="f32" primitiveType="jit_avx512_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="35" name="Range_59" type="Const">
			<data execOrder="35" execTimeMcs="not_executed" originalLayersNames="Range_59" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>1</dim>
				</port>
			</output>
		</layer>
		<layer id="36" name="MVN_60" type="MVN">
			<data execOrder="36" execTimeMcs="not_executed" originalLayersNames="MVN_60" outputLayouts="abc" outputPrecisions="f32" primitiveType="jit_avx512_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>1</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="37" name="onnx::MatMul_115" type="Const">
			<data execOrder="37" execTimeMcs="not_executed" originalLayersNames="onnx::MatMul_115" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>512</dim>
				</port>
			</output>
		</layer>
		<layer id="38" name="Constant_5849" type="Const">
			<data execOrder="38" execTimeMcs="not_executed" originalLayersNames="Constant_5849" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="39" name="/up/MatMul/transpose_b" type="Transpose">
			<data execOrder="39" execTimeMcs="not_executed" originalLayersNames="/up/MatMul/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>128</dim>
					<dim>512</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>512</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="40" name="Constant_5881" type="Const">
			<data execOrder="40" execTimeMcs="not_executed" originalLayersNames="Constant_5881" outputLayouts="a" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>512</dim>
				</port>
			</output>
		</layer>
		<layer id="41" name="/up/Add" type="FullyConnected">
			<data execOrder="41" execTimeMcs="not_executed" originalLayersNames="/up/Add,/Gelu" outputLayouts="abc" outputPrecisions="f32" primitiveType="brgconv_avx512_1x1_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>512</dim>
					<dim>128</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>512</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>512</dim>
				</port>
			</output>
		</layer>
		<layer id="42" name="onnx::MatMul_116" type="Const">
			<data execOrder="42" execTimeMcs="not_executed" originalLayersNames="onnx::MatMul_116" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>512</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="43" name="Constant_5854" type="Const">
			<data execOrder="43" execTimeMcs="not_executed" originalLayersNames="Constant_5854" outputLayouts="a" outputPrecisions="i32" primitiveType="unknown_i32" runtimePrecision="i32" />
			<output>
				<port id="0" precision="I32">
					<dim>2</dim>
				</port>
			</output>
		</layer>
		<layer id="44" name="/down/MatMul/transpose_b" type="Transpose">
			<data execOrder="44" execTimeMcs="not_executed" originalLayersNames="/down/MatMul/transpose_b" outputLayouts="ab" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>512</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="I32">
					<dim>2</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>128</dim>
					<dim>512</dim>
				</port>
			</output>
		</layer>
		<layer id="45" name="Constant_5886" type="Const">
			<data execOrder="45" execTimeMcs="not_executed" originalLayersNames="Constant_5886" outputLayouts="a" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<output>
				<port id="0" precision="FP32">
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="46" name="/down/Add" type="FullyConnected">
			<data execOrder="46" execTimeMcs="not_executed" originalLayersNames="/down/Add" outputLayouts="abc" outputPrecisions="f32" primitiveType="gemm_mlas_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>512</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>128</dim>
					<dim>512</dim>
				</port>
				<port id="2" precision="FP32">
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="3" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="47" name="91" type="Subgraph">
			<data execOrder="47" execTimeMcs="not_executed" originalLayersNames="91" outputLayouts="abc" outputPrecisions="f32" primitiveType="jit_avx512_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
				<port id="1" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</input>
			<output>
				<port id="2" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</output>
		</layer>
		<layer id="48" name="91/sink_port_0" type="Output">
			<data execOrder="48" execTimeMcs="not_executed" originalLayersNames="91/sink_port_0" outputLayouts="undef" outputPrecisions="f32" primitiveType="unknown_f32" runtimePrecision="f32" />
			<input>
				<port id="0" precision="FP32">
					<dim>1</dim>
					<dim>64</dim>
					<dim>128</dim>
				</port>
			</input>
		</layer>
	</layers>
	<edges>
		<edge from-layer="0" from-port="0" to-layer="2" to-port="0" />
		<edge from-layer="0" from-port="0" to-layer="34" to-port="0" />
		<edge from-layer="1" from-port="0" to-layer="2" to-port="1" />
		<edge from-layer="2" from-port="2" to-layer="14" to-port="0" />
		<edge from-layer="2" from-port="2" to-layer="23" to-port="0" />
		<edge from-layer="2" from-port="2" to-layer="7" to-port="0" />
		<edge from-layer="3" from-port="0" to-layer="5" to-port="0" />
		<edge from-layer="4" from-port="0" to-layer="5" to-port="1" />
		<edge from-layer="5" from-port="2" to-layer="7" to-port="1" />
		<edge from-layer="6" from-port="0" to-layer="7" to-port="2" />
		<edge from-layer="7" from-port="3" to-layer="9" to-port="0" />
		<edge from-layer="8" from-port="0" to-layer="9" to-port="1" />
		<edge from-layer="9" from-port="2" to-layer="26" to-port="0" />
		<edge from-layer="10" from-port="0" to-layer="12" to-port="0" />
		<edge from-layer="11" from-port="0" to-layer="12" to-port="1" />
		<edge from-layer="12" from-port="2" to-layer="14" to-port="1" />
		<edge from-layer="13" from-port="0" to-layer="14" to-port="2" />
		<edge from-layer="14" from-port="3" to-layer="16" to-port="0" />
		<edge from-layer="15" from-port="0" to-layer="16" to-port="1" />
		<edge from-layer="16" from-port="2" to-layer="18" to-port="0" />
		<edge from-layer="17" from-port="0" to-layer="18" to-port="1" />
		<edge from-layer="18" from-port="2" to-layer="26" to-port="1" />
		<edge from-layer="19" from-port="0" to-layer="21" to-port="0" />
		<edge from-layer="20" from-port="0" to-layer="21" to-port="1" />
		<edge from-layer="21" from-port="2" to-layer="23" to-port="1" />
		<edge from-layer="22" from-port="0" to-layer="23" to-port="2" />
		<edge from-layer="23" from-port="3" to-layer="25" to-port="0" />
		<edge from-layer="24" from-port="0" to-layer="25" to-port="1" />
		<edge from-layer="25" from-port="2" to-layer="26" to-port="2" />
		<edge from-layer="26" from-port="3" to-layer="28" to-port="0" />
		<edge from-layer="27" from-port="0" to-layer="28" to-port="1" />
		<edge from-layer="28" from-port="2" to-layer="33" to-port="0" />
		<edge from-layer="29" from-port="0" to-layer="31" to-port="0" />
		<edge from-layer="30" from-port="0" to-layer="31" to-port="1" />
		<edge from-layer="31" from-port="2" to-layer="33" to-port="1" />
		<edge from-layer="32" from-port="0" to-layer="33" to-port="2" />
		<edge from-layer="33" from-port="3" to-layer="34" to-port="1" />
		<edge from-layer="34" from-port="2" to-layer="36" to-port="0" />
		<edge from-layer="34" from-port="2" to-layer="47" to-port="0" />
		<edge from-layer="35" from-port="0" to-layer="36" to-port="1" />
		<edge from-layer="36" from-port="2" to-layer="41" to-port="0" />
		<edge from-layer="37" from-port="0" to-layer="39" to-port="0" />
		<edge from-layer="38" from-port="0" to-layer="39" to-port="1" />
		<edge from-layer="39" from-port="2" to-layer="41" to-port="1" />
		<edge from-layer="40" from-port="0" to-layer="41" to-port="2" />
		<edge from-layer="41" from-port="3" to-layer="46" to-port="0" />
		<edge from-layer="42" from-port="0" to-layer="44" to-port="0" />
		<edge from-layer="43" from-port="0" to-layer="44" to-port="1" />
		<edge from-layer="44" from-port="2" to-layer="46" to-port="1" />
		<edge from-layer="45" from-port="0" to-layer="46" to-port="2" />
		<edge from-layer="46" from-port="3" to-layer="47" to-port="1" />
		<edge from-layer="47" from-port="2" to-layer="48" to-port="0" />
	</edges>
	<rt_info />
</net>
