// A frame of a video filter, n pixels wide, through four temporary images.
#include "filter.hpp"
#include "harness/program.hpp"

namespace ptxbind::bench {
namespace {

class Filter : public Program {
 public:
  explicit Filter(int width) : width_(width) {
    kernels::gaussian.set({0.03F, 0.105F, 0.22F, 0.29F, 0.22F, 0.105F, 0.03F});
  }

  void step(Step& step) override {
    const Launch pixels = linear(pixels_, 256).on(step);
    const Launch tiles = tiled(width_, height_, 1, {16, 16}).on(step);
    const Slice<float> gray = step.temporary<float>(pixels_), across = step.temporary<float>(pixels_);
    const Slice<float> smooth = step.temporary<float>(pixels_), edges = step.temporary<float>(pixels_);
    const float opacity = 0.5F + 0.001F * static_cast<float>(++frame_ % 500);
    kernels::to_gray(pixels, picture_, gray, pixels_);
    kernels::blur_rows(tiles, gray, across, width_, height_);
    kernels::blur_columns(tiles, across, smooth, width_, height_);
    kernels::gradient(tiles, smooth, edges, width_, height_);
    kernels::soft_threshold(pixels, edges, 0.05F, 0.3F, pixels_);
    kernels::compose(pixels, picture_, edges, out_, opacity, pixels_);
  }

  std::uint64_t hash() const override { return hash_of(out_.slice().as<int>()); }

 private:
  int width_;
  int height_ = width_ * 9 / 16;
  int pixels_ = width_ * height_;
  int frame_ = 0;
  Slice<uchar4> picture_ = noise<unsigned char>(4 * pixels_, 0, 256).slice().as<uchar4>();
  Buffer<uchar4> out_ = Buffer<uchar4>(pixels_);
};

const Registration<Filter> registration("filter", {.tiny = 20, .small = 320, .large = 5120});

}  // namespace
}  // namespace ptxbind::bench
