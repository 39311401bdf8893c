package cuda

// A wrapper in the form that cuda2go writes, cut down to what is read.
func k_offset_async(dst unsafe.Pointer, src unsafe.Pointer, scale float32, shift byte, N int, cfg *config) {
}

var offset_map = map[int]string{0: "",
	52: offset_ptx_52,
	30: offset_ptx_30}

const (
	offset_ptx_52 = `
.version 6.5
.target sm_52
.address_size 64

.visible .entry offset(.param .u64 p0, .param .u64 p1, .param .f32 p2, .param .u8 p3, .param .u32 p4)
{
	.reg .b64 %rd<2>;
	.reg .b32 %r<2>;
	.reg .f32 %f<3>;
	ld.param.u64 %rd0, [p0];
	ld.param.u64 %rd1, [p1];
	ld.param.f32 %f0, [p2];
	ld.param.u8 %r0, [p3];
	ld.param.u32 %r1, [p4];
	add.s32 %r0, %r0, %r1;
	cvt.rn.f32.s32 %f1, %r0;
	ld.f32 %f2, [%rd1];
	fma.rn.f32 %f2, %f2, %f0, %f1;
	st.f32 [%rd0], %f2;
	ret;
}
`
	offset_ptx_30 = `
.version 6.5
.target sm_30
.address_size 64

.visible .entry offset(.param .u64 p0, .param .u64 p1, .param .f32 p2, .param .u8 p3, .param .u32 p4)
{
	.reg .b64 %rd<2>;
	.reg .b32 %r<2>;
	.reg .f32 %f<3>;
	ld.param.u64 %rd0, [p0];
	ld.param.u64 %rd1, [p1];
	ld.param.f32 %f0, [p2];
	ld.param.u8 %r0, [p3];
	ld.param.u32 %r1, [p4];
	add.s32 %r0, %r0, %r1;
	cvt.rn.f32.s32 %f1, %r0;
	ld.f32 %f2, [%rd1];
	fma.rn.f32 %f2, %f2, %f0, %f1;
	st.f32 [%rd0], %f2;
	ret;
}
`
)
