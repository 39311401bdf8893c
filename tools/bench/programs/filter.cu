// A video filter that draws a picture's edges over it.
#define RADIUS 3

__constant__ float gaussian[2 * RADIUS + 1];
__constant__ int sobel[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

__device__ int clamp(int x, int low, int high) { return min(max(x, low), high); }

__global__ void to_gray(const uchar4* picture, float* gray, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pixels) {
    uchar4 p = picture[i];
    gray[i] = (0.299f * p.x + 0.587f * p.y + 0.114f * p.z) / 255.0f;
  }
}

__global__ void blur_rows(const float* in, float* out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int k = -RADIUS; k <= RADIUS; k++)
    sum += gaussian[k + RADIUS] * in[y * width + clamp(x + k, 0, width - 1)];
  out[y * width + x] = sum;
}

__global__ void blur_columns(const float* in, float* out, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int k = -RADIUS; k <= RADIUS; k++)
    sum += gaussian[k + RADIUS] * in[clamp(y + k, 0, height - 1) * width + x];
  out[y * width + x] = sum;
}

__global__ void gradient(const float* in, float* magnitude, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float gx = 0, gy = 0;
  for (int j = 0; j < 3; j++) {
    for (int i = 0; i < 3; i++) {
      float value = in[clamp(y + j - 1, 0, height - 1) * width + clamp(x + i - 1, 0, width - 1)];
      gx += sobel[j][i] * value;
      gy += sobel[i][j] * value;
    }
  }
  magnitude[y * width + x] = sqrtf(gx * gx + gy * gy);
}

__global__ void soft_threshold(float* edges, float low, float high, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pixels) edges[i] = __saturatef((edges[i] - low) / (high - low));
}

__global__ void compose(const uchar4* picture, const float* edges, uchar4* out, float opacity, int pixels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < pixels) {
    uchar4 p = picture[i];
    float shade = 1.0f - opacity * edges[i];
    out[i] = make_uchar4(p.x * shade, p.y * shade, p.z * shade, p.w);
  }
}
