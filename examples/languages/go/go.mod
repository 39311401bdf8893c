module axpy

go 1.19
