#include <math.h>
#include <stdio.h>

int main(void) {
    char small[6];
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%*d] [%.0d]\n", 42, 42, -42, 42, 42, 7, -4, 1, 0);
    printf("[%#x] [%#X] [%#o] [%hhd] [%hu] [%lld] [%llx] [%zu]\n", 255, 255, 8, (signed char)200, (unsigned short)70000, -9223372036854775807 - 1ll, ~0ull, (size_t)3);
    printf("[%s] [%8s] [%-8s] [%.2s] [%c] [%3c] [%%]\n", "text", "text", "text", "text", 'a', 'b');
    printf("%d %s\n", snprintf(small, sizeof small, "%d apples", 1234), small);
    const double numbers[] = {0, -0.0, 0.5, 1.5, 2.5, 0.1, 9.9999995, 999999.5, 123456789.125, 1e-5, 0.0001, 1e21, 5e-324, -INFINITY};
    for (unsigned index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        double number = numbers[index];
        printf("%f %.0f %010.2f %e %.0E %g %.17g %-+9.3G|\n", number, number, number, number, number, number, number, number);
    }
    printf("%f\n", 1.7976931348623157e308);
}
