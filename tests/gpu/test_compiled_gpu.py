"""torch.compile on a real GPU, where its kernels are Triton's."""

from on_gpu import GpuTest, model, opscope


class Compiled(GpuTest):
    def test_each_kernel_is_an_operator_with_its_modules_and_its_time_on_the_device(self):
        profile = opscope("run", model("compiled"), "--runs", "5", seconds=300)
        self.assert_equal(profile["macs_per_run"], 2 * 512 * 1024 * 4096)
        kernels = [row for row in profile["ops"] if row["level"] == "operator" and row["name"].startswith("triton_")]
        self.assert_equal(sorted(row["layers"][0] for row in kernels if row["device_ns"]), ["1", "3"])
