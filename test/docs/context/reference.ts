export declare function alertOperator(id: string, reason: string): void;
